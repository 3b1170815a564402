package io.recordcache.benchmarks.contender;

import io.recordcache.ReadQuery;
import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Dataset;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/**
 * Entrants that make one pass over a topic. All take each record's offset, the length of its key
 * and the last byte of its value, and return their sum. A pass that sees another number of records
 * than the topic has fails.
 */
public final class Replays {
  /** Where copies go, so that the JIT must make them. */
  private static final Object[] KEPT = new Object[1];

  private Replays() {}

  /** Opens a contender. */
  public static Entrant open(Contender contender, String address) throws IOException {
    Dataset dataset = contender.dataset();
    if (contender.is(Trait.CONSUMER)) {
      return ofConsumer(dataset, consumer(contender, address));
    } else if (contender.is(Trait.ATTACHED)) {
      return ofAttached(contender, address);
    }
    return new CacheEntrant(contender, address) {
      @Override
      public Object run() {
        if (contender.is(Trait.QUERY)) {
          return query(
              cache, ReadQuery.builder().topic(dataset.topic()).build(), dataset.records());
        }
        return contender.is(Trait.COPY) ? copy(cache, dataset) : read(cache, dataset);
      }
    };
  }

  static KafkaConsumer<byte[], byte[]> consumer(Contender contender, String address) {
    if (contender.is(Trait.LARGE_POLLS)) {
      return Consumers.forManyPartitions(address);
    }
    return contender.is(Trait.LARGE_FETCHES)
        ? Consumers.forDistantReplay(address)
        : Consumers.forReplay(address);
  }

  private static Entrant ofConsumer(Dataset dataset, KafkaConsumer<byte[], byte[]> consumer) {
    consumer.assign(dataset.partitions());
    return Entrant.of(() -> poll(consumer, dataset), consumer);
  }

  private static Entrant ofAttached(Contender contender, String address) throws IOException {
    return new CacheEntrant(contender, address) {
      private final Entrant consumer =
          ofConsumer(contender.dataset(), cache.attach(consumer(contender, address)));

      @Override
      public Object run() {
        return consumer.run();
      }

      @Override
      public void close() throws IOException {
        consumer.close();
        super.close();
      }
    };
  }

  /** Reads the partitions one after another, through the cursor. */
  public static long read(RecordCache cache, Dataset dataset) {
    long sum = 0;
    int records = 0;
    for (TopicPartition partition : dataset.partitions()) {
      try (RecordReader reader = cache.read(partition)) {
        while (reader.next()) {
          ByteBuffer key = reader.key();
          ByteBuffer value = Objects.requireNonNull(reader.value());
          sum += reader.offset() + (key == null ? 0 : key.remaining());
          sum += value.get(value.limit() - 1);
          records++;
        }
      }
    }
    checkCount(records, dataset.records());
    return sum;
  }

  /** Its loop is its own, so that the JIT compiles each for one kind of reader, as a user's. */
  public static long query(RecordCache cache, ReadQuery query, int expectedRecords) {
    long sum = 0;
    int records = 0;
    try (RecordReader reader = cache.read(query)) {
      for (; reader.next(); records++) {
        ByteBuffer key = reader.key();
        ByteBuffer value = Objects.requireNonNull(reader.value());
        sum += reader.offset() + (key == null ? 0 : key.remaining()) + value.get(value.limit() - 1);
      }
    }
    checkCount(records, expectedRecords);
    return sum;
  }

  private static long copy(RecordCache cache, Dataset dataset) {
    long sum = 0;
    int records = 0;
    for (TopicPartition partition : dataset.partitions()) {
      try (RecordReader reader = cache.read(partition)) {
        // As many as a poll returns, and as young, so that keeping one costs the same.
        Object[] recent = new Object[512];
        for (; reader.next(); records++) {
          if (records % recent.length == 0) {
            recent = new Object[512];
            KEPT[0] = recent;
          }
          ConsumerRecord<byte[], byte[]> record = reader.copy();
          recent[records % recent.length] = record;
          sum += digest(record);
        }
      }
    }
    checkCount(records, dataset.records());
    return sum;
  }

  /** Reads the partitions side by side, with a consumer that is assigned to all of them. */
  static long poll(KafkaConsumer<byte[], byte[]> consumer, Dataset dataset) {
    dataset.partitions().forEach(partition -> consumer.seek(partition, 0));
    return poll(consumer, dataset.records());
  }

  /** Reads so many records from where the consumer stands. */
  public static long poll(KafkaConsumer<byte[], byte[]> consumer, int expectedRecords) {
    long sum = 0;
    int records = 0;
    while (records < expectedRecords) {
      for (ConsumerRecord<byte[], byte[]> record : Consumers.pollSome(consumer)) {
        sum += digest(record);
        records++;
      }
    }
    checkCount(records, expectedRecords);
    return sum;
  }

  private static long digest(ConsumerRecord<byte[], byte[]> record) {
    byte[] key = record.key();
    byte[] value = record.value();
    return record.offset() + (key == null ? 0 : key.length) + value[value.length - 1];
  }

  private static void checkCount(int records, int expected) {
    if (records != expected) {
      throw new IllegalStateException("Read " + records + " of " + expected);
    }
  }
}
