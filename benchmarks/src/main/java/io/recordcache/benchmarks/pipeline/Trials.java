package io.recordcache.benchmarks.pipeline;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;

/**
 * Times one way of processing a topic, in the JVM that {@link ProcessingComparison} forks for it.
 * The parallel-consumer peer compiles this file too, so it uses nothing but the JDK.
 */
final class Trials {
  static final int THREADS = 16;

  /**
   * Begins the output line of each measured trial, which goes on with nanoseconds for each record.
   */
  static final String RESULT = "nanos ";

  private static final int MEASURED = 3;
  private static final int TIMEOUT_MINUTES = 5;

  /** A way to process a topic. */
  interface Contender {
    /** Starts to run the handler once for each record, until the result is closed. */
    AutoCloseable start(Map<String, Object> config, String topic, Runnable handler);
  }

  private Trials() {}

  /**
   * Runs a warm-up and the measured trials, each in a new group. A trial lasts from the start of
   * the first record's handler to the end of the last one's, which leaves out the group join.
   *
   * @param arguments bootstrap servers, topic, records to handle, and nanoseconds to park for each
   */
  static void run(String[] arguments, Contender contender) throws Exception {
    int records = Integer.parseInt(arguments[2]);
    for (int trial = 0; trial <= MEASURED; trial++) {
      Map<String, Object> config = new HashMap<>();
      config.put("bootstrap.servers", arguments[0]);
      config.put("group.id", UUID.randomUUID().toString());
      config.put("auto.offset.reset", "earliest");
      config.put("isolation.level", "read_committed");
      config.put("enable.auto.commit", "false");
      Handler handler = new Handler(records, Long.parseLong(arguments[3]));
      AutoCloseable running = contender.start(config, arguments[1], handler);
      try (running) {
        long nanos = handler.elapsedNanos.get(TIMEOUT_MINUTES, TimeUnit.MINUTES);
        if (trial > 0) {
          System.out.println(RESULT + (double) nanos / records);
        }
      }
    }
  }

  private static final class Handler implements Runnable {
    private final int records;
    private final long parkNanos;
    private final AtomicReference<Long> startedAt = new AtomicReference<>();
    private final AtomicInteger handled = new AtomicInteger();
    private final CompletableFuture<Long> elapsedNanos = new CompletableFuture<>();

    Handler(int records, long parkNanos) {
      this.records = records;
      this.parkNanos = parkNanos;
    }

    @Override
    public void run() {
      if (startedAt.get() == null) {
        startedAt.compareAndSet(null, System.nanoTime());
      }
      if (parkNanos > 0) {
        // A pool's thread may hold a stray permit, which would end a single park at once.
        long until = System.nanoTime() + parkNanos;
        for (long left = parkNanos; left > 0; left = until - System.nanoTime()) {
          LockSupport.parkNanos(left);
        }
      }
      if (handled.incrementAndGet() == records) {
        elapsedNanos.complete(System.nanoTime() - Objects.requireNonNull(startedAt.get()));
      }
    }
  }
}
