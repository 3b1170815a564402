package io.recordcache.pipeline.internal.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.pipeline.Mark;
import io.recordcache.pipeline.MarkStoreException;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.zip.CRC32C;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of a mark file. Numbers are big-endian; a string is an int32 length, -1 if absent, and
 * that many bytes of UTF-8.
 *
 * <pre>
 * int32   magic, "RCMK"
 * int32   version, 1
 * int32   number of marks, then for each, ordered by topic and partition:
 *   string  topic
 *   int32   partition
 *   int64   offset
 *   int32   leader epoch, -1 if absent
 *   string  topic id, as Kafka prints it
 *   string  metadata
 * int32   CRC-32C of all that precedes it
 * </pre>
 *
 * Every version keeps the magic, the version and the final checksum where they are, so that a newer
 * file can be told from a damaged one.
 */
final class MarkFile {
  private static final int MAGIC = 0x52434d4b;
  private static final int VERSION = 1;
  private static final int ABSENT = -1;

  private MarkFile() {}

  static byte[] encode(Collection<Mark> marks) throws IOException {
    Collection<Mark> ordered = Marks.highest(marks).values();
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    out.writeInt(MAGIC);
    out.writeInt(VERSION);
    out.writeInt(ordered.size());
    for (Mark mark : ordered) {
      writeString(out, Optional.of(mark.partition().topic()));
      out.writeInt(mark.partition().partition());
      out.writeLong(mark.offset());
      out.writeInt(mark.leaderEpoch().orElse(ABSENT));
      writeString(out, mark.topicId().map(Uuid::toString));
      writeString(out, mark.metadata());
    }
    out.writeInt(checksum(bytes.toByteArray(), bytes.size()));
    return bytes.toByteArray();
  }

  static List<Mark> decode(byte[] bytes, Path file) {
    int length = bytes.length - Integer.BYTES;
    if (length < 2 * Integer.BYTES || ByteBuffer.wrap(bytes).getInt() != MAGIC) {
      throw corrupt(file, "it does not begin like a mark file", null);
    }
    int expected = ByteBuffer.wrap(bytes).getInt(length);
    int actual = checksum(bytes, length);
    if (expected != actual) {
      throw corrupt(file, String.format("its checksum is %08x, not %08x", actual, expected), null);
    }
    ByteBuffer in = ByteBuffer.wrap(bytes, Integer.BYTES, length - Integer.BYTES);
    int version = in.getInt();
    if (version != VERSION) {
      throw new MarkStoreException(
          file + " has format version " + version + "; this release reads version " + VERSION,
          null,
          false);
    }
    List<Mark> marks = new ArrayList<>();
    try {
      for (int left = in.getInt(); left > 0; left--) {
        marks.add(readMark(in));
      }
    } catch (BufferUnderflowException | IllegalArgumentException e) {
      throw corrupt(file, "mark " + marks.size() + " is malformed", e);
    }
    if (in.hasRemaining()) {
      throw corrupt(file, in.remaining() + " bytes follow its last mark", null);
    }
    return marks;
  }

  private static Mark readMark(ByteBuffer in) {
    String topic = readString(in).orElseThrow(() -> new IllegalArgumentException("no topic"));
    Mark mark = Mark.of(new TopicPartition(topic, in.getInt()), in.getLong());
    int leaderEpoch = in.getInt();
    if (leaderEpoch != ABSENT) {
      mark = mark.withLeaderEpoch(leaderEpoch);
    }
    mark = readString(in).map(Uuid::fromString).map(mark::withTopicId).orElse(mark);
    return readString(in).map(mark::withMetadata).orElse(mark);
  }

  private static void writeString(DataOutputStream out, Optional<String> text) throws IOException {
    if (text.isEmpty()) {
      out.writeInt(ABSENT);
      return;
    }
    byte[] bytes = text.get().getBytes(UTF_8);
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  private static Optional<String> readString(ByteBuffer in) {
    int length = in.getInt();
    if (length == ABSENT) {
      return Optional.empty();
    }
    if (length < 0 || length > in.remaining()) {
      throw new IllegalArgumentException("a string of " + length + " bytes");
    }
    byte[] bytes = new byte[length];
    in.get(bytes);
    return Optional.of(new String(bytes, UTF_8));
  }

  private static int checksum(byte[] bytes, int length) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, 0, length);
    return (int) crc.getValue();
  }

  private static MarkStoreException corrupt(Path file, String why, @Nullable Throwable cause) {
    return new MarkStoreException(file + " is corrupt: " + why, cause, false);
  }
}
