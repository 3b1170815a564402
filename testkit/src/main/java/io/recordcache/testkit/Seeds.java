package io.recordcache.testkit;

import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.LongStream;

/** The seeds of random tests, which {@code -Drecordcache.seed=N} fixes so that a run repeats. */
public final class Seeds {
  private static final String PROPERTY = "recordcache.seed";

  private Seeds() {}

  /** The given seed, or else a new one. Either is printed. */
  public static long forTest(Class<?> test) {
    long seed = given().orElseGet(ThreadLocalRandom.current()::nextLong);
    System.out.println(test.getSimpleName() + ": -D" + PROPERTY + "=" + seed);
    return seed;
  }

  /** The given seed alone, or else the seeds {@code [0, count)}. */
  public static LongStream upTo(long count) {
    return given().isPresent() ? given().stream() : LongStream.range(0, count);
  }

  static OptionalLong given() {
    String seed = System.getProperty(PROPERTY);
    return seed == null ? OptionalLong.empty() : OptionalLong.of(Long.parseLong(seed));
  }
}
