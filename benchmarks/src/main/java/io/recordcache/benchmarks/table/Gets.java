package io.recordcache.benchmarks.table;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Times single lookups of random keys by several contenders, in turns on one thread. */
final class Gets {
  private static final int WARM_UP_TURNS = 4;
  private static final int TURNS = 9;
  static final int LOOKUPS_IN_A_TURN = 10_000;

  /** Gives a key's value, or null. */
  interface Contender {
    byte @Nullable [] get(byte[] key);
  }

  private final Supplier<byte[]> keys;
  private final boolean present;

  /** Lookups of what the supplier gives, all of which must be found, or none. */
  Gets(Supplier<byte[]> keys, boolean present) {
    this.keys = keys;
    this.present = present;
  }

  /** Each contender's median and 99th percentile. */
  List<Cost> time(Contender... contenders) {
    List<Samples> samples = Stream.generate(Samples::new).limit(contenders.length).toList();
    for (int turn = -Scale.of(WARM_UP_TURNS); turn < Scale.of(TURNS); turn++) {
      for (int i = 0; i < contenders.length; i++) {
        turn(contenders[i], turn < 0 ? new Samples() : samples.get(i));
      }
    }
    return samples.stream().map(Samples::latency).toList();
  }

  /** One turn, with no warm-up. */
  Samples timeOnce(Contender contender) {
    Samples nanos = new Samples();
    turn(contender, nanos);
    return nanos;
  }

  private void turn(Contender contender, Samples nanos) {
    for (int i = 0; i < LOOKUPS_IN_A_TURN; i++) {
      byte[] key = keys.get();
      long start = System.nanoTime();
      byte[] value = contender.get(key);
      nanos.add((double) (System.nanoTime() - start));
      if (present ? value == null || value[value.length - 1] != '}' : value != null) {
        throw new IllegalStateException("A lookup gave the wrong answer");
      }
    }
  }

  /** Looks up keys until that no longer adds pages to the cache's storage. */
  void settle(RecordCache cache, Contender contender) {
    for (long size = -1; size != cache.stats().sizeInBytes(); ) {
      size = cache.stats().sizeInBytes();
      for (int i = 0; i < 10 * LOOKUPS_IN_A_TURN; i++) {
        contender.get(keys.get());
      }
    }
  }
}
