package io.recordcache.simulation;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.zip.CRC32C;

/** A batch of the model log, spanning {@code [base, next)}. Immutable. */
final class Batch {
  static final long NONE = -1;

  private static final int HEADER_BYTES = 61;
  private static final int CRC_AT = 17;
  private static final int CRC_FROM = 21;
  private static final int HAS_DELETE_HORIZON = 0x40;

  enum Kind {
    PLAIN(0),
    TRANSACTIONAL(0x10),
    COMMIT(0x30),
    ABORT(0x30);

    private final int attributes;

    Kind(int attributes) {
      this.attributes = attributes;
    }
  }

  /** A record. Its value is null in a tombstone, and its key may be null too. */
  record Entry(long offset, String key, String value) {
    @Override
    public String toString() {
      return offset + ":" + (key == null ? "" : key) + (value == null ? "" : "=");
    }
  }

  /**
   * What stays the same when the cleaner rewrites a batch.
   *
   * @param serial unique among all logs, and written as the records' timestamp, so that a served
   *     record tells which write it came from
   */
  record Identity(long serial, Kind kind, int producer, int epoch) {}

  final Identity id;
  final long base;
  final long next;
  final List<Entry> entries;

  /** For an abort marker that the transaction index lists, its transaction's first offset. */
  final long abortedFrom;

  /** When the cleaner may drop its tombstones, or the marker that it is. */
  final long deleteHorizonMs;

  private byte[] bytes;

  Batch(
      Identity id,
      long base,
      long next,
      List<Entry> entries,
      long abortedFrom,
      long deleteHorizonMs) {
    this.id = id;
    this.base = base;
    this.next = next;
    this.entries = entries;
    this.abortedFrom = abortedFrom;
    this.deleteHorizonMs = deleteHorizonMs;
  }

  static Batch marker(Identity id, long offset, long firstOffset) {
    boolean abort = id.kind == Kind.ABORT;
    Entry entry = new Entry(offset, abort ? "\0\0\0\0" : "\0\0\0\1", "\0".repeat(6));
    return new Batch(id, offset, offset + 1, List.of(entry), abort ? firstOffset : NONE, NONE);
  }

  boolean isMarker() {
    return id.kind == Kind.COMMIT || id.kind == Kind.ABORT;
  }

  boolean holds(long offset) {
    for (Entry entry : entries) {
      if (entry.offset == offset) {
        return true;
      }
    }
    return false;
  }

  /**
   * The batch as Kafka stores it: magic 2, uncompressed, with lengths short enough for one byte. A
   * delete horizon takes the place of the base timestamp.
   */
  byte[] bytes() {
    if (bytes == null) {
      ByteBuffer out = ByteBuffer.allocate(HEADER_BYTES + 64 * entries.size());
      out.putLong(base).putInt(0).putInt(id.epoch).put((byte) 2).putInt(0);
      boolean stamped = deleteHorizonMs != NONE;
      long baseTimestamp = stamped ? deleteHorizonMs : id.serial;
      out.putShort((short) (id.kind.attributes | (stamped ? HAS_DELETE_HORIZON : 0)));
      out.putInt((int) (next - base - 1)).putLong(baseTimestamp).putLong(id.serial);
      out.putLong(id.producer).putShort((short) Math.min(0, id.producer)).putInt(-1);
      out.putInt(entries.size());
      for (Entry entry : entries) {
        int start = out.position();
        out.putShort((short) 0);
        putVarlong(out, id.serial - baseTimestamp);
        out.put(varint(entry.offset - base));
        putField(out, entry.key);
        putField(out, entry.value);
        out.put(varint(0));
        out.put(start, varint(out.position() - start - 1));
      }
      CRC32C crc = new CRC32C();
      crc.update(out.array(), CRC_FROM, out.position() - CRC_FROM);
      out.putInt(8, out.position() - 12).putInt(CRC_AT, (int) crc.getValue());
      bytes = Arrays.copyOf(out.array(), out.position());
    }
    return bytes;
  }

  private static void putField(ByteBuffer out, String text) {
    out.put(varint(text == null ? -1 : text.length()));
    if (text != null) {
      out.put(text.getBytes(ISO_8859_1));
    }
  }

  private static void putVarlong(ByteBuffer out, long value) {
    long rest = (value << 1) ^ (value >> 63);
    for (; rest >>> 7 != 0; rest >>>= 7) {
      out.put((byte) (rest | 0x80));
    }
    out.put((byte) rest);
  }

  private static byte varint(long value) {
    return (byte) ((value << 1) ^ (value >> 63));
  }

  @Override
  public String toString() {
    return "#%d %s%s e%d [%d,%d)%s%s"
        .formatted(
            id.serial,
            id.kind,
            id.producer < 0 ? "" : " p" + id.producer,
            id.epoch,
            base,
            next,
            isMarker() ? "x" + entries.size() : entries,
            deleteHorizonMs == NONE ? "" : " until " + deleteHorizonMs);
  }
}
