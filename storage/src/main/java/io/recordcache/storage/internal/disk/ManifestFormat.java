package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.UUID;

/**
 * The bytes of the manifest.
 *
 * <pre>
 * manifest = file header, record*
 * record   = length int32, checksum int32, then that many bytes: token int64, opening or update
 * opening  = 1 int8, generation int64, topic id int128, partition int32, cluster id, topic, metadata
 * update   = 2 int8, metadata
 * </pre>
 *
 * <p>An invalidation overwrites the checksum and the token of the opening record with zeros. Were
 * it appended instead, cutting the file short would undo it.
 */
final class ManifestFormat {
  /** Where in a record the erased bytes start, and how many they are. */
  static final int ERASED_AT = Integer.BYTES;

  static final int ERASED_BYTES = Checksum.SIZE + Long.BYTES;

  private static final int FRAME_BYTES = Integer.BYTES + Checksum.SIZE;
  private static final int MAX_FILE_BYTES = 1 << 30;

  /** Two names of the greatest length and a state, with room to spare. */
  private static final int MAX_RECORD_BYTES = 160 << 10;

  private static final int OPENING = 1;
  private static final int UPDATE = 2;

  /**
   * What a manifest holds.
   *
   * @param damaged how many records, or stretches of them, could not be read
   * @param unfinished whether it ends in the first part of a record
   * @param clean whether the partitions are all that the file says, so that it can be appended to
   */
  record Contents(
      long salt,
      Collection<DiskPartition> partitions,
      int damaged,
      boolean unfinished,
      boolean clean) {}

  private ManifestFormat() {}

  /**
   * An opening record without its checksum.
   *
   * @throws IllegalArgumentException if a name is too long to be Kafka's
   */
  static byte[] opening(DiskPartition partition) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(bytes)) {
      out.writeLong(partition.generation);
      out.writeLong(partition.key.topicId().getMostSignificantBits());
      out.writeLong(partition.key.topicId().getLeastSignificantBits());
      out.writeInt(partition.key.partition());
      out.writeUTF(partition.key.clusterId());
      out.writeUTF(partition.key.topic());
      out.write(partition.accepted.metadata());
    } catch (IOException e) {
      throw new IllegalArgumentException("a topic name or cluster id is over 65535 bytes", e);
    }
    return frame(partition, OPENING, bytes.toByteArray());
  }

  /** An update record without its checksum. */
  static byte[] update(DiskPartition partition) {
    return frame(partition, UPDATE, partition.accepted.metadata());
  }

  private static byte[] frame(DiskPartition partition, int kind, byte[] body) {
    int length = Long.BYTES + 1 + body.length;
    ByteBuffer record = ByteBuffer.allocate(FRAME_BYTES + length).putInt(length).putInt(0);
    return record.putLong(partition.token).put((byte) kind).put(body).array();
  }

  /** Fills in a record's checksum, now that its place is known. */
  static ByteBuffer place(byte[] record, long salt, long position) {
    int checksum = Checksum.of(salt, position, record, FRAME_BYTES, record.length - FRAME_BYTES);
    return ByteBuffer.wrap(record).putInt(Integer.BYTES, checksum);
  }

  static Contents read(Directory directory) throws IOException {
    try (OpenFile file = directory.openToRead(FileNames.MANIFEST)) {
      OptionalLong salt = FileHeader.read(directory, FileNames.MANIFEST, file);
      long size = file.size();
      if (salt.isEmpty() || size > MAX_FILE_BYTES) {
        return new Contents(0, List.of(), 1, false, false);
      }
      byte[] bytes = new byte[(int) size];
      file.read(ByteBuffer.wrap(bytes), 0);
      return parse(bytes, salt.getAsLong());
    }
  }

  private static Contents parse(byte[] bytes, long salt) throws IOException {
    ByteBuffer in = ByteBuffer.wrap(bytes).position(FileHeader.SIZE);
    Map<PartitionKey, DiskPartition> byKey = new LinkedHashMap<>();
    Map<Long, DiskPartition> byToken = new HashMap<>();
    int damaged = 0;
    boolean unfinished = false;
    boolean superseded = false;
    while (in.hasRemaining()) {
      int position = in.position();
      int length = in.remaining() < FRAME_BYTES ? 0 : in.getInt();
      if (length <= Long.BYTES || length > in.remaining() - Checksum.SIZE) {
        unfinished =
            isUnfinished(in.position(position), salt)
                && !aRecordStartsIn(bytes, position, bytes.length, salt);
        damaged += unfinished ? 0 : 1;
        break;
      }
      int checksum = in.getInt();
      int start = in.position();
      in.position(start + length);
      DataInputStream body = new DataInputStream(new ByteArrayInputStream(bytes, start, length));
      long token = body.readLong();
      if (token == 0 && checksum == 0) {
        damaged += aRecordStartsIn(bytes, start, start + length, salt) ? 1 : 0;
        continue;
      }
      if (checksum != Checksum.of(salt, position, bytes, start, length)) {
        damaged++;
      } else if (body.readByte() == OPENING) {
        DiskPartition partition = parseOpening(token, body);
        partition.recordPosition = position;
        byToken.put(token, partition);
        // A crash during an invalidation can leave both generations.
        superseded |= byKey.put(partition.key, partition) != null;
      } else {
        DiskPartition partition = byToken.get(token);
        if (partition != null) {
          partition.accepted = new PartitionState(partition.generation, body.readAllBytes());
          partition.state = partition.accepted;
        }
      }
    }
    return new Contents(
        salt, byKey.values(), damaged, unfinished, damaged == 0 && !unfinished && !superseded);
  }

  /**
   * Whether a sound record starts in {@code [from, to)}. No checksum covers the length of an erased
   * record, so damage to it shows only by the records that it makes a reader pass over.
   */
  private static boolean aRecordStartsIn(byte[] bytes, int from, int to, long salt) {
    ByteBuffer in = ByteBuffer.wrap(bytes);
    for (int at = from; at < Math.min(to, bytes.length - FRAME_BYTES); at++) {
      int start = at + FRAME_BYTES;
      int length = in.getInt(at);
      if (length > Long.BYTES
          && length <= Math.min(MAX_RECORD_BYTES, bytes.length - start)
          && in.getInt(at + Integer.BYTES) == Checksum.of(salt, at, bytes, start, length)) {
        return true;
      }
    }
    return false;
  }

  /** Whether the rest of the file is what an append leaves that was cut short. */
  private static boolean isUnfinished(ByteBuffer rest, long salt) {
    int position = rest.position();
    if (rest.remaining() < FRAME_BYTES) {
      return true;
    }
    int length = rest.getInt();
    int checksum = rest.getInt();
    // An erased record was once whole, and has no checksum to show where it ends.
    boolean erased =
        checksum == 0 && rest.remaining() >= Long.BYTES && rest.getLong(rest.position()) == 0;
    return length > Long.BYTES
        && length <= MAX_RECORD_BYTES
        && !erased
        && !Checksum.matchesAPrefix(checksum, salt, position, rest);
  }

  private static DiskPartition parseOpening(long token, DataInputStream body) throws IOException {
    long generation = body.readLong();
    UUID topicId = new UUID(body.readLong(), body.readLong());
    int number = body.readInt();
    PartitionKey key = new PartitionKey(body.readUTF(), body.readUTF(), topicId, number);
    return new DiskPartition(key, token, new PartitionState(generation, body.readAllBytes()));
  }
}
