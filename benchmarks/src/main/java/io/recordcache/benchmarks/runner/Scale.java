package io.recordcache.benchmarks.runner;

/** Shrinks the benchmarks for {@code run --quick}, which only shows that they work. */
public final class Scale {
  public static final String QUICK_PROPERTY = "recordcache.quick";

  private Scale() {}

  /** A number of records, turns or seconds: all of it, or a twentieth rounded up. */
  public static int of(int full) {
    return Boolean.getBoolean(QUICK_PROPERTY) ? (full + 19) / 20 : full;
  }
}
