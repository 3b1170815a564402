package io.recordcache.internal.cursor;

import io.recordcache.internal.log.Slice;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gives a forward reader batches that are on the heap already. */
public final class FixedSource implements BatchSource {
  private final List<Slice> slices;

  public FixedSource(List<Slice> slices) {
    this.slices = slices;
  }

  @Override
  public @Nullable Slice read(long position) {
    for (Slice slice : slices) {
      if (slice.to() > position) {
        return slice;
      }
    }
    return null;
  }

  @Override
  public boolean isCurrent() {
    return true;
  }

  @Override
  public long logStartOffset() {
    return 0;
  }

  @Override
  public void close() {}
}
