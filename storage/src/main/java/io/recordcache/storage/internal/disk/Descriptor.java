package io.recordcache.storage.internal.disk;

import io.recordcache.storage.Run;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * What a segment says about one entry, once before its blocks and again in the footer.
 *
 * <pre>
 * token int64, then unsigned varints: sequence, from, to - from, from - replacedFrom, replacedTo - to,
 * metadata length, length of the blocks, blocks - 1; then the layout's table as int32s
 * </pre>
 *
 * @param token names the partition and its generation in the manifest
 * @param sequence orders entries across segments: the highest wins
 * @param replacedFrom the start of the range that the entry took from older ones. It is wider than
 *     the entry where that cut through a batch or a gap, and spares recovery from reading batches.
 */
record Descriptor(
    long token, long sequence, long replacedFrom, long replacedTo, BlockLayout layout) {
  private static final int MAX_FIXED_BYTES = Long.BYTES + 8 * 10;

  byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(MAX_FIXED_BYTES + Integer.BYTES * layout.table().length);
    out.putLong(token);
    putVarint(out, sequence);
    putVarint(out, layout.from());
    putVarint(out, layout.to() - layout.from());
    putVarint(out, layout.from() - replacedFrom);
    putVarint(out, replacedTo - layout.to());
    putVarint(out, layout.metadataLength());
    putVarint(out, layout.length());
    putVarint(out, layout.blocks() - 1);
    out.asIntBuffer().put(layout.table());
    return Arrays.copyOf(out.array(), out.position() + Integer.BYTES * layout.table().length);
  }

  /** Reads one whose checksum has matched. Null if it makes no sense all the same. */
  static @Nullable Descriptor decode(ByteBuffer in) {
    try {
      long token = in.getLong();
      long sequence = getVarint(in);
      long from = getVarint(in);
      long to = from + getVarint(in);
      long replacedFrom = from - getVarint(in);
      long replacedTo = to + getVarint(in);
      long metadataLength = getVarint(in);
      long length = getVarint(in);
      long moreBlocks = getVarint(in);
      if (to <= from
          || replacedTo < to
          || metadataLength > Run.MAX_METADATA_BYTES
          || length > Integer.MAX_VALUE
          || moreBlocks > in.remaining() / (2 * Integer.BYTES)) {
        return null;
      }
      int[] table = moreBlocks == 0 ? BlockLayout.ONE_BLOCK : new int[2 * (int) moreBlocks];
      in.asIntBuffer().get(table);
      in.position(in.position() + Integer.BYTES * table.length);
      BlockLayout layout = new BlockLayout(from, to, (int) metadataLength, (int) length, table);
      return new Descriptor(token, sequence, replacedFrom, replacedTo, layout);
    } catch (BufferUnderflowException e) {
      return null;
    }
  }

  private static void putVarint(ByteBuffer out, long value) {
    for (; value >= 0x80; value >>>= 7) {
      out.put((byte) (value | 0x80));
    }
    out.put((byte) value);
  }

  /** Never negative: nine bytes hold 63 bits. */
  private static long getVarint(ByteBuffer in) {
    long value = 0;
    for (int shift = 0; shift < 63; shift += 7) {
      byte next = in.get();
      value |= (next & 0x7FL) << shift;
      if (next >= 0) {
        break;
      }
    }
    return value;
  }
}
