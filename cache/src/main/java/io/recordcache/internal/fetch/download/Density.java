package io.recordcache.internal.fetch.download;

import io.recordcache.internal.log.Slice;
import io.recordcache.storage.internal.BatchHeader;
import org.jspecify.annotations.Nullable;

/**
 * How a partition's latest download was shaped, for guessing what the next will hold.
 *
 * @param batchOffsets the widest span of a recent batch
 */
public record Density(double bytesPerOffset, int batchBytes, long batchOffsets) {

  static Density of(Slice slice, @Nullable Density earlier) {
    long widest = earlier == null ? 1 : earlier.batchOffsets - earlier.batchOffsets / 16;
    int count = 0;
    for (int at = slice.start();
        at < slice.end();
        at += BatchHeader.sizeInBytes(slice.array(), at)) {
      long span = Slice.nextOffset(slice.array(), at) - BatchHeader.baseOffset(slice.array(), at);
      widest = Math.max(widest, span);
      count++;
    }
    return new Density(
        (double) slice.sizeInBytes() / (slice.to() - slice.from()),
        slice.sizeInBytes() / count,
        widest);
  }

  /** About how many offsets a fetch of this size reaches, erring high. */
  long reach(int maxBytes) {
    return Math.max(batchOffsets + batchOffsets / 4, (long) (1.25 * maxBytes / bytesPerOffset));
  }
}
