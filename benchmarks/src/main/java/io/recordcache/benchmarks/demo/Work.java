package io.recordcache.benchmarks.demo;

import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.RecordTable;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.Events;
import io.recordcache.benchmarks.workload.LookupConsumer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Bytes;

/** Reading that the demo does twice over: with a tuned consumer, and with a cache. */
interface Work {
  Dataset DATASET = Dataset.DEMO;
  TopicPartition PARTITION = DATASET.partitions().get(0);

  String name();

  /** Connects a consumer, tuned for a near broker or a distant one, and lends out its work. */
  void withConsumer(String address, boolean distant, Consumer<Supplier<Digest>> borrower);

  Digest read(RecordCache cache);

  private static KafkaConsumer<byte[], byte[]> forReplay(String address, boolean distant) {
    return distant ? Consumers.forDistantReplay(address) : Consumers.forReplay(address);
  }

  /** Lookups at random offsets, one after another, and the same ones each time. */
  record Gets(int count) implements Work {
    @Override
    public String name() {
      return count + " gets by offset";
    }

    @Override
    public void withConsumer(String address, boolean distant, Consumer<Supplier<Digest>> borrower) {
      try (LookupConsumer consumer = new LookupConsumer(address)) {
        consumer.get(PARTITION, 0);
        borrower.accept(
            () -> {
              Digest digest = new Digest();
              for (long offset : offsets()) {
                digest.add(consumer.get(PARTITION, offset));
              }
              return digest;
            });
      }
    }

    @Override
    public Digest read(RecordCache cache) {
      Digest digest = new Digest();
      for (long offset : offsets()) {
        digest.add(cache.get(PARTITION, offset).orElseThrow());
      }
      return digest;
    }

    private long[] offsets() {
      return new SplittableRandom(1).longs(count, 0, DATASET.records()).toArray();
    }
  }

  /**
   * Lookups of random keys. A consumer has to read the whole topic to find their latest records.
   */
  record KeyGets(int count) implements Work {
    @Override
    public String name() {
      return count + " gets by key";
    }

    @Override
    public void withConsumer(String address, boolean distant, Consumer<Supplier<Digest>> borrower) {
      try (KafkaConsumer<byte[], byte[]> consumer = forReplay(address, distant)) {
        consumer.assign(List.of(PARTITION));
        consumer.endOffsets(List.of(PARTITION));
        borrower.accept(() -> search(consumer));
      }
    }

    private Digest search(KafkaConsumer<byte[], byte[]> consumer) {
      List<Bytes> keys = keys().stream().map(Bytes::wrap).toList();
      Set<Bytes> wanted = new HashSet<>(keys);
      Map<Bytes, ConsumerRecord<byte[], byte[]>> latest = new HashMap<>();
      consumer.seek(PARTITION, 0);
      while (consumer.position(PARTITION) < DATASET.records()) {
        for (ConsumerRecord<byte[], byte[]> record : Consumers.pollSome(consumer)) {
          Bytes key = Bytes.wrap(record.key());
          if (wanted.contains(key)) {
            latest.put(key, record);
          }
        }
      }
      Digest digest = new Digest();
      keys.forEach(key -> digest.add(Objects.requireNonNull(latest.get(key))));
      return digest;
    }

    /** The table closes with the cache, so a second pass shares the index that the first built. */
    @Override
    public Digest read(RecordCache cache) {
      RecordTable<byte[], byte[]> table = cache.table(DATASET.topic());
      Digest digest = new Digest();
      keys().forEach(key -> digest.add(table.get(key).orElseThrow()));
      return digest;
    }

    private List<byte[]> keys() {
      return new SplittableRandom(1)
          .ints(count, 0, DATASET.records())
          .mapToObj(Events::key)
          .toList();
    }
  }

  /** One pass over the whole topic. */
  record Replay() implements Work {
    @Override
    public String name() {
      return String.format(Locale.ROOT, "replay of %,d", DATASET.records());
    }

    @Override
    public void withConsumer(String address, boolean distant, Consumer<Supplier<Digest>> borrower) {
      try (KafkaConsumer<byte[], byte[]> consumer = forReplay(address, distant)) {
        consumer.assign(List.of(PARTITION));
        consumer.endOffsets(List.of(PARTITION));
        borrower.accept(
            () -> {
              Digest digest = new Digest();
              consumer.seek(PARTITION, 0);
              while (digest.records() < DATASET.records()) {
                Consumers.pollSome(consumer).forEach(digest::add);
              }
              return digest;
            });
      }
    }

    @Override
    public Digest read(RecordCache cache) {
      Digest digest = new Digest();
      try (RecordReader reader = cache.read(PARTITION)) {
        while (reader.next()) {
          digest.add(reader);
        }
      }
      return digest;
    }
  }
}
