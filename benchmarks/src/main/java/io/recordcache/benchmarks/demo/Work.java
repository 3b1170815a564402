package io.recordcache.benchmarks.demo;

import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.LookupConsumer;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** Reading that the demo does twice over: with a tuned consumer, and with a cache. */
interface Work {
  Dataset DATASET = Dataset.LZ4;
  TopicPartition PARTITION = DATASET.partitions().get(0);

  String name();

  /** Connects a consumer, and lends out a way to do the work with it. */
  void withConsumer(String address, Consumer<Supplier<Digest>> borrower);

  Digest read(RecordCache cache);

  /** Lookups at random offsets, one after another, and the same ones each time. */
  record Gets(int count) implements Work {
    @Override
    public String name() {
      return count + " random gets";
    }

    @Override
    public void withConsumer(String address, Consumer<Supplier<Digest>> borrower) {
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

  /** One pass over the whole topic. */
  record Replay() implements Work {
    @Override
    public String name() {
      return String.format(Locale.ROOT, "replay of %,d", DATASET.records());
    }

    @Override
    public void withConsumer(String address, Consumer<Supplier<Digest>> borrower) {
      try (KafkaConsumer<byte[], byte[]> consumer = Consumers.forReplay(address)) {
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
