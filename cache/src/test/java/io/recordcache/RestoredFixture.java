package io.recordcache;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import io.recordcache.testkit.Broker;
import io.recordcache.testkit.KafkaCluster;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import java.util.zip.CRC32C;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/**
 * Brings a fixture online. Its {@code logs} are the files of the broker from which its {@code
 * directory} was filled, and a new broker is given them. That broker makes up its own cluster id
 * and topic ids, so a copy of the directory gets those. All else in it stays byte for byte.
 */
final class RestoredFixture implements AutoCloseable {
  /** What a copy keeps. A storage may evict batches and indexes apart. */
  enum Kept {
    ALL,
    BATCHES,
    INDEX
  }

  final KafkaCluster kafka = KafkaCluster.builder().start();
  private final Path fixture;

  /** Each log becomes its partition's active segment, which the cleaner leaves alone. */
  RestoredFixture(Path fixture, List<NewTopic> topics) throws IOException {
    this.fixture = fixture;
    topics.forEach(kafka.topics()::create);
    Broker broker = kafka.broker(0);
    broker.stop();
    for (NewTopic topic : topics) {
      for (int number = 0; number < topic.numPartitions(); number++) {
        TopicPartition partition = new TopicPartition(topic.name(), number);
        Path log = broker.logDirectory(partition);
        // Without its indexes, the segment is recovered.
        try (DirectoryStream<Path> files = Files.newDirectoryStream(log, "*.{log,*index}")) {
          for (Path file : files) {
            Files.delete(file);
          }
        }
        Files.copy(
            fixture.resolve("logs/" + partition + ".log"), log.resolve("0".repeat(20) + ".log"));
      }
    }
    broker.start();
  }

  /** Copies what the fixture has of a topic into an empty directory, and opens that. */
  RecordStorage copy(String topic, Kept kept, Path directory) throws IOException {
    String clusterId = OnSharedBroker.resultOf(kafka.admin().describeCluster().clusterId());
    Uuid id = kafka.topics().describe(topic).topicId();
    UUID topicId = new UUID(id.getMostSignificantBits(), id.getLeastSignificantBits());
    try (RecordStorage from = RecordStorage.readOnly(fixture.resolve("directory"));
        RecordStorage to = RecordStorage.onDisk(directory, 1 << 20)) {
      for (PartitionKey old : from.partitions()) {
        if (!old.topic().equals(topic)) {
          continue;
        }
        PartitionKey key = new PartitionKey(clusterId, topic, topicId, old.partition());
        PartitionState state = from.readState(old);
        to.writeState(key, state);
        if (kept != Kept.INDEX) {
          for (StoredRange range : from.list(old, 0, Long.MAX_VALUE)) {
            for (long offset = range.from(); offset < range.to(); ) {
              Run run = from.load(old, state.generation(), offset, Integer.MAX_VALUE);
              require(to.store(key, state.generation(), run));
              offset = run.to();
            }
          }
        }
        if (kept != Kept.BATCHES && old.partition() == 0) {
          try (ReadableByteChannel in = from.loadIndex(old)) {
            byte[] index = withTopicId(Channels.newInputStream(in).readAllBytes(), topicId);
            require(to.storeIndex(key, index.length, out -> out.write(ByteBuffer.wrap(index))));
          }
        }
      }
    }
    return RecordStorage.onDisk(directory, 1 << 20);
  }

  /** In version 1 of {@code SavedIndex}, two checksums cover the topic id. */
  private static byte[] withTopicId(byte[] index, UUID topicId) {
    ByteBuffer bytes = ByteBuffer.wrap(index).order(LITTLE_ENDIAN);
    bytes.putLong(12, topicId.getMostSignificantBits());
    bytes.putLong(20, topicId.getLeastSignificantBits());
    int partitions = bytes.getInt(4);
    for (int checksumAt : new int[] {68 + 52 * partitions, index.length - Integer.BYTES}) {
      CRC32C checksum = new CRC32C();
      checksum.update(index, 0, checksumAt);
      bytes.putInt(checksumAt, (int) checksum.getValue());
    }
    return index;
  }

  private static void require(boolean stored) {
    if (!stored) {
      throw new IllegalStateException("The copy is incomplete");
    }
  }

  @Override
  public void close() {
    kafka.close();
  }
}
