package io.recordcache.storage.internal.disk;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Carries what the eviction policy has learnt over a restart. Without it, a program that reads its
 * data once in each run would never be seen to reuse anything. It is only a hint: if it is lost or
 * out of date, eviction is less well informed.
 *
 * <pre>
 * file    = file header, checksum int32 of the rest, segment count int32, segment*, ghost*
 * segment = id int64, last used int64, flags int8 (1 main, 2 reused, 4 for each unused hour)
 * ghost   = last used int64, range count int32, (token int64, from int64, to int64)*
 * </pre>
 */
final class UsageFile {
  private static final int BODY = FileHeader.SIZE + Checksum.SIZE;
  private static final int SEGMENT_BYTES = 17;
  private static final int GHOST_BYTES = 12;
  private static final int RANGE_BYTES = EvictionHistory.Ghost.FIELDS * Long.BYTES;
  private static final int MAIN = 1;
  private static final int REUSED = 2;
  private static final int UNUSED_HOUR = 4;

  private UsageFile() {}

  /** As much as fits in {@code maxBytes}: the segments, then the newest ghosts. */
  static ByteBuffer encode(EvictionPolicy policy, long salt, int maxBytes) {
    ByteBuffer out = ByteBuffer.allocate(maxBytes).put(FileHeader.encode(salt)).putInt(0).putInt(0);
    int segments = 0;
    for (SegmentUsage segment : policy.segments()) {
      if (out.remaining() >= SEGMENT_BYTES) {
        out.putLong(segment.id).putLong(segment.lastUsed);
        int unused = segment.unusedRounds / RoomForPages.ROUNDS_IN_AN_HOUR * UNUSED_HOUR;
        out.put((byte) ((segment.main ? MAIN : 0) | (segment.reused ? REUSED : 0) | unused));
        segments++;
      }
    }
    for (EvictionHistory.Ghost ghost : policy.history.newestFirst()) {
      if (out.remaining() >= GHOST_BYTES + (long) Long.BYTES * ghost.ranges().length) {
        out.putLong(ghost.lastUsed()).putInt(ghost.ranges().length / EvictionHistory.Ghost.FIELDS);
        Arrays.stream(ghost.ranges()).forEach(out::putLong);
      }
    }
    out.putInt(BODY, segments);
    out.putInt(FileHeader.SIZE, Checksum.of(salt, BODY, out.array(), BODY, out.position() - BODY));
    return out.flip();
  }

  /** What follows the checksum, or null if the file is damaged. */
  static @Nullable ByteBuffer read(Directory directory, long size) throws IOException {
    try (OpenFile file = directory.openToRead(FileNames.USAGE)) {
      OptionalLong salt = FileHeader.read(directory, FileNames.USAGE, file);
      if (salt.isEmpty() || size < BODY + Integer.BYTES || size > DiskLimits.MAX_USAGE_BYTES) {
        return null;
      }
      ByteBuffer in = ByteBuffer.allocate((int) size);
      file.read(in, 0);
      in.position(BODY);
      int checksum = Checksum.of(salt.getAsLong(), BODY, in.array(), BODY, in.remaining());
      return in.getInt(FileHeader.SIZE) == checksum ? in : null;
    }
  }

  /** Fills in those of the segments that it knows, and returns the ghosts, oldest first. */
  static Iterable<EvictionHistory.Ghost> decode(ByteBuffer in, Map<Long, SegmentUsage> segments) {
    for (int left = in.getInt(); left > 0 && in.remaining() >= SEGMENT_BYTES; left--) {
      SegmentUsage segment = segments.get(in.getLong());
      long lastUsed = in.getLong();
      int flags = in.get();
      if (segment != null) {
        segment.lastUsed = lastUsed;
        segment.main = (flags & MAIN) != 0;
        segment.reused = (flags & REUSED) != 0;
        segment.unusedRounds = flags / UNUSED_HOUR * RoomForPages.ROUNDS_IN_AN_HOUR;
      }
    }
    Deque<EvictionHistory.Ghost> ghosts = new ArrayDeque<>();
    while (in.remaining() >= GHOST_BYTES) {
      long lastUsed = in.getLong();
      int count = Math.max(0, Math.min(in.getInt(), in.remaining() / RANGE_BYTES));
      long[] ranges = new long[EvictionHistory.Ghost.FIELDS * count];
      Arrays.setAll(ranges, i -> in.getLong());
      ghosts.addFirst(new EvictionHistory.Ghost(lastUsed, ranges));
    }
    return ghosts;
  }
}
