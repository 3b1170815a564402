package io.recordcache.benchmarks.table;

import io.recordcache.benchmarks.workload.Events;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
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

  /** Each contender's nanoseconds for a lookup: the median of its turns' means. */
  static double[] time(KeyedTopic topic, boolean present, List<Contender> contenders) {
    Gets gets = new Gets(topic.keys(), present);
    double[][] turns = new double[contenders.size()][TURNS];
    for (int turn = -WARM_UP_TURNS; turn < TURNS; turn++) {
      for (int i = 0; i < contenders.size(); i++) {
        turns[i][Math.max(0, turn)] = gets.turn(contenders.get(i));
      }
    }
    return Arrays.stream(turns).mapToDouble(Gets::median).toArray();
  }

  static double median(double[] samples) {
    return Arrays.stream(samples).sorted().toArray()[samples.length / 2];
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
