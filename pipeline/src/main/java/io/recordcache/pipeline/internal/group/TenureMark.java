package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import org.jspecify.annotations.Nullable;

/**
 * A mark that is offered for a commit, and the tenure in which its record was read.
 *
 * @param tenure null for a mark that was made by hand or loaded, which any tenure may commit
 */
public record TenureMark(Mark mark, @Nullable Tenure tenure) {}
