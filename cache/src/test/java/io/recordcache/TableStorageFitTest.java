package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

class TableStorageFitTest extends OnSharedBroker {
  @Test
  void aTableThatOutgrowsItsStorageNamesASizeThatHoldsIt() {
    TopicPartition partition = kafka.topics().createPartition();
    try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of())) {
      for (int n = 0; n < 4000; n++) {
        var unused = producer.send(new ProducerRecord<>(partition.topic(), key(n), new byte[1000]));
      }
    }
    long needed;
    try (RecordCache small = Caches.on(relay).storage(RecordStorage.inMemory(2 << 20)).build()) {
      RecordTable<byte[], byte[]> table = small.table(partition.topic());
      needed =
          eventually()
              .until(() -> table.status().storageBytesNeeded(), OptionalLong::isPresent)
              .getAsLong();
      assertThat(needed).isBetween(4L << 20, 6L << 20);
    }

    try (RecordCache enough = Caches.on(relay).storage(RecordStorage.inMemory(needed)).build()) {
      RecordTable<byte[], byte[]> table = enough.table(partition.topic());
      assertThat(table.size()).isEqualTo(4000);
      relay.resetCounters();
      for (int n = 0; n < 4000; n++) {
        assertThat(table.get(key(n))).isPresent();
      }
      assertThat(downloaded()).isZero();
      assertThat(table.status().storageBytesNeeded()).isEmpty();
    }
  }

  @Test
  void soDoesOneOfWhichTheStorageHoldsNothing() {
    TopicPartition partition = kafka.topics().createPartition();
    try (KafkaProducer<byte[], byte[]> producer = kafka.producer(Map.of())) {
      for (int n = 0; n < 20; n++) {
        var unused =
            producer.send(new ProducerRecord<>(partition.topic(), key(n), new byte[100_000]));
      }
    }
    try (RecordCache tiny = Caches.on(relay).storage(RecordStorage.inMemory(64 << 10)).build()) {
      RecordTable<byte[], byte[]> table = tiny.table(partition.topic());
      assertThat(
              eventually()
                  .until(() -> table.status().storageBytesNeeded(), OptionalLong::isPresent)
                  .getAsLong())
          .isBetween(2L << 20, 3L << 20);
    }
  }

  private static byte[] key(int n) {
    return ByteBuffer.allocate(Integer.BYTES).putInt(n).array();
  }
}
