package io.recordcache.benchmarks.table;

import io.recordcache.benchmarks.runner.Cost;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.workload.Events;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/** Times lookups of random keys by several contenders, in turns on one thread. */
final class Gets {
  private static final long TURN_NANOS = 100_000_000;
  private static final int WARM_UP_TURNS = 6;
  private static final int TURNS = 11;
  private static final int KEYS_AT_A_TIME = 1000;

  /** Gives a key's value, or null. */
  interface Contender {
    byte @Nullable [] get(byte[] key);
  }

  private final SplittableRandom random = new SplittableRandom(1);
  private final int keys;
  private final boolean present;

  private Gets(int keys, boolean present) {
    this.keys = keys;
    this.present = present;
  }

  /** Each contender's time for a lookup: the median of its turns' means. */
  static List<Cost> time(KeyedTopic topic, boolean present, Contender... contenders)
      throws Exception {
    Gets gets = new Gets(topic.keys(), present);
    List<Callable<Double>> turns = new ArrayList<>();
    for (Contender contender : contenders) {
      turns.add(() -> gets.turn(contender));
    }
    return Samples.inTurns(WARM_UP_TURNS, TURNS, turns).stream()
        .map(nanos -> Cost.time(nanos.median()))
        .toList();
  }

  private double turn(Contender contender) {
    byte[][] wanted = new byte[KEYS_AT_A_TIME][];
    long nanos = 0;
    long lookups = 0;
    for (; nanos < TURN_NANOS; lookups += wanted.length) {
      // An absent key sorts among the others, so that no range of keys rules it out.
      Arrays.setAll(wanted, i -> present ? anyKey() : withSuffix(anyKey()));
      long start = System.nanoTime();
      for (byte[] key : wanted) {
        byte[] value = contender.get(key);
        if (present ? value == null || value[value.length - 1] != '}' : value != null) {
          throw new IllegalStateException("A lookup gave the wrong answer");
        }
      }
      nanos += System.nanoTime() - start;
    }
    return (double) nanos / lookups;
  }

  private byte[] anyKey() {
    return Events.key(random.nextInt(keys));
  }

  private static byte[] withSuffix(byte[] key) {
    return Arrays.copyOf(key, key.length + 1);
  }
}
