package io.recordcache.internal.log;

import org.jspecify.annotations.Nullable;

/**
 * A leader epoch and an offset. From a broker, it is where that epoch ends. As a <em>claim</em>, it
 * says that the epoch reaches at least that far; two logs of which that is true are the same below
 * the offset.
 */
public record EpochEnd(int epoch, long endOffset) {
  public static EpochEnd later(@Nullable EpochEnd one, EpochEnd other) {
    return one == null || other.isAfter(one) ? other : one;
  }

  public boolean isAfter(EpochEnd other) {
    return epoch != other.epoch ? epoch > other.epoch : endOffset > other.endOffset;
  }
}
