package io.recordcache.internal.read;

import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.storage.PartitionKey;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a log has at one offset.
 *
 * @param leaderEpoch the epoch under which it was read
 * @param slices empty only if the offset lies outside the log, as the watermarks then show
 */
public record Chunk(PartitionKey key, int leaderEpoch, Watermarks watermarks, List<Slice> slices) {
  private static final int RESPONSE_HEADER_BYTES = 256;

  public int sizeInBytes() {
    return Slice.sizeOf(slices);
  }

  /** Sizes a room to these batches, which are copied if it cannot take all that they keep alive. */
  Chunk keptIn(Reservation room) {
    long alive = aliveBytes();
    Chunk kept = alive <= room.bytes() || room.tryResize(alive) ? this : trimmed();
    room.resize(kept.aliveBytes());
    return kept;
  }

  /** As {@link #keptIn}, but null if the batches themselves are more than the room can take. */
  @Nullable Chunk keptIfFitsIn(Reservation room) {
    int size = sizeInBytes();
    return size <= room.bytes() || room.tryResize(size) ? keptIn(room) : null;
  }

  /** The same batches, copied out of any array that is much larger than they are. */
  Chunk trimmed() {
    return new Chunk(key, leaderEpoch, watermarks, slices.stream().map(Chunk::trimmed).toList());
  }

  private static Slice trimmed(Slice slice) {
    int size = slice.sizeInBytes();
    if (slice.array().length - size <= size / 16 + RESPONSE_HEADER_BYTES) {
      return slice;
    }
    byte[] copy = Arrays.copyOfRange(slice.array(), slice.start(), slice.end());
    return new Slice(copy, 0, size, slice.from(), slice.to(), slice.aborted(), slice.origin());
  }

  /** A slice keeps its whole array alive: a response, or a piece that the storage may evict. */
  private long aliveBytes() {
    long bytes = 0;
    for (Slice slice : slices) {
      bytes += slice.array().length;
    }
    return bytes;
  }
}
