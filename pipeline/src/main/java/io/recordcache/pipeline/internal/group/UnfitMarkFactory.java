package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.UnfitMarkException;

/**
 * The constructor of {@link UnfitMarkException}, which is not public, handed down by its package.
 */
@FunctionalInterface
public interface UnfitMarkFactory {
  UnfitMarkException create(
      UnfitMarkException.Reason reason, Mark mark, long logStart, long logEnd, String detail);
}
