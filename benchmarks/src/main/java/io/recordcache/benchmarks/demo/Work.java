package io.recordcache.benchmarks.demo;

import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.RecordTable;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.Events;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Bytes;

/** Reading that the demo does twice over: with a tuned consumer, and with a cache. */
interface Work {
  Dataset DATASET = Dataset.DEMO;
  TopicPartition PARTITION = DATASET.partitions().get(0);

  String name();

  /**
   * A consumer that is tuned for this work and for a near broker or a distant one, and connected.
   */
  default KafkaConsumer<byte[], byte[]> connect(String address, boolean distant) {
    KafkaConsumer<byte[], byte[]> consumer =
        distant ? Consumers.forDistantReplay(address) : Consumers.forReplay(address);
    consumer.assign(List.of(PARTITION));
    consumer.endOffsets(List.of(PARTITION));
    return consumer;
  }

  Digest read(KafkaConsumer<byte[], byte[]> consumer);

  Digest read(RecordCache cache);

  /** Lookups at random offsets, one after another, and the same ones each time. */
  record Gets(int count) implements Work {
    @Override
    public String name() {
      return count + " gets by offset";
    }

    @Override
    public KafkaConsumer<byte[], byte[]> connect(String address, boolean distant) {
      KafkaConsumer<byte[], byte[]> consumer = Consumers.forLookups(address);
      Consumers.get(consumer, PARTITION, 0);
      return consumer;
    }

    @Override
    public Digest read(KafkaConsumer<byte[], byte[]> consumer) {
      Digest digest = new Digest();
      for (long offset : offsets()) {
        digest.add(Consumers.get(consumer, PARTITION, offset));
      }
      return digest;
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
    public Digest read(KafkaConsumer<byte[], byte[]> consumer) {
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
    public Digest read(KafkaConsumer<byte[], byte[]> consumer) {
      Digest digest = new Digest();
      consumer.seek(PARTITION, 0);
      while (digest.records() < DATASET.records()) {
        Consumers.pollSome(consumer).forEach(digest::add);
      }
      return digest;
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
