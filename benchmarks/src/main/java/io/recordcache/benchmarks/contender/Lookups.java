package io.recordcache.benchmarks.contender;

import io.recordcache.benchmarks.workload.Consumers;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/**
 * Entrants that look up one record at a random offset. All return a {@code ConsumerRecord} with its
 * own copy of the key and value, and its offset is checked.
 */
public final class Lookups {
  /** Enough to visit each batch many times, so that its pages are built. */
  private static final int WARM_UP_LOOKUPS = 150_000;

  /** A consumer runs far more code far less often, so the JIT needs longer for the first one. */
  private static boolean consumerIsCompiled;

  private final List<TopicPartition> partitions;
  private final int records;

  Lookups(Contender contender) {
    records = contender.dataset().recordsPerPartition();
    partitions = contender.dataset().partitions();
  }

  /** Opens a contender, and warms it up. */
  public static Entrant open(Contender contender, String address) throws IOException {
    Lookups draws = new Lookups(contender);
    if (contender.is(Trait.CONSUMER)) {
      Duration time = consumerIsCompiled ? Duration.ofMillis(300) : Duration.ofSeconds(10);
      consumerIsCompiled = true;
      return warmedUp(draws.ofConsumer(address), time);
    }
    return warmedUp(
        contender.is(Trait.ROCKSDB)
            ? draws.ofRocksDb(contender, address)
            : draws.ofCache(contender, address),
        // All pages must be built, however slow the machine.
        Duration.ofSeconds(contender.is(Trait.DEFAULTS) ? 120 : 3));
  }

  private static Entrant warmedUp(Entrant entrant, Duration atMost) {
    long end = System.nanoTime() + atMost.toNanos();
    for (int i = 0; i < WARM_UP_LOOKUPS && System.nanoTime() - end < 0; i++) {
      entrant.run();
    }
    entrant.endTurn();
    return entrant;
  }

  private Entrant ofCache(Contender contender, String address) throws IOException {
    return new CacheEntrant(contender, address) {
      @Override
      public Object run() {
        long offset = anyOffset();
        return checked(cache.get(anyPartition(), offset).orElseThrow(), offset);
      }
    };
  }

  Entrant ofConsumer(String address) {
    KafkaConsumer<byte[], byte[]> consumer = Consumers.forLookups(address);
    return Entrant.of(
        () -> {
          long offset = anyOffset();
          return checked(Consumers.get(consumer, anyPartition(), offset), offset);
        },
        consumer);
  }

  private Entrant ofRocksDb(Contender contender, String address) throws IOException {
    RocksRecords copy = new RocksRecords(address, contender.dataset());
    return Entrant.of(
        () -> {
          long offset = anyOffset();
          return checked(copy.get(anyPartition(), offset), offset);
        },
        copy);
  }

  private TopicPartition anyPartition() {
    return partitions.get(ThreadLocalRandom.current().nextInt(partitions.size()));
  }

  private long anyOffset() {
    return ThreadLocalRandom.current().nextInt(records);
  }

  /** The record, if it has this offset. */
  public static ConsumerRecord<byte[], byte[]> checked(
      ConsumerRecord<byte[], byte[]> record, long offset) {
    if (record.offset() != offset) {
      throw new IllegalStateException("Asked for offset " + offset + ", got " + record.offset());
    }
    return record;
  }
}
