package io.recordcache.internal.cursor;

import io.recordcache.internal.log.Slice;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Gives a forward reader batches that are on the heap already. */
record FixedSource(List<Slice> slices) implements BatchSource {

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
  public void close() {}
}
