package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.IntConsumer;
import java.util.function.LongSupplier;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test the shared broker, behind a relay that is open and has counted nothing. */
@Timeout(300)
abstract class OnSharedBroker {
  /** Only a failing test waits this long. */
  static final Duration PATIENCE = Duration.ofMinutes(1);

  final KafkaCluster kafka = KafkaCluster.shared();
  final Relay relay = kafka.relay();

  @TempDir Path scratch;

  @BeforeEach
  @AfterEach
  final void resetRelay() {
    relay.dropConnections();
    relay.reset();
  }

  /** A cache whose leases outlast the test, so that its hits never need the broker. */
  final RecordCacheBuilder trusting() {
    return Caches.on(relay).maxStaleness(Duration.ofHours(1));
  }

  /** The record bytes that have crossed the relay. */
  final long downloaded() {
    return relay.traffic().recordBytes();
  }

  final long downloadedBy(Runnable action) {
    long before = downloaded();
    action.run();
    return downloaded() - before;
  }

  /** Waits until this many more Fetch requests than {@code before} have been sent. */
  final void awaitFetches(long before, int more) {
    eventually().until(() -> relay.traffic().fetches() >= before + more);
  }

  static ConditionFactory eventually() {
    return Awaitility.await()
        .atMost(PATIENCE)
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(5));
  }

  /** Waits until a figure has stopped changing, and returns it. */
  static long awaitSteady(LongSupplier figure) {
    long[] last = {-1};
    eventually()
        .during(Duration.ofMillis(200))
        .until(
            () -> {
              long before = last[0];
              last[0] = figure.getAsLong();
              return last[0] == before;
            });
    return last[0];
  }

  static <T> Future<T> inBackground(Callable<T> call) {
    FutureTask<T> task = new FutureTask<>(call);
    Thread thread = new Thread(task, "test-caller");
    thread.setDaemon(true);
    thread.start();
    return task;
  }

  static <T> T resultOf(Future<T> future) {
    assertThat(future).succeedsWithin(PATIENCE);
    try {
      return future.get();
    } catch (Exception e) {
      throw new AssertionError(e);
    }
  }

  static Throwable failureOf(Future<?> future) {
    return assertThat(future)
        .failsWithin(PATIENCE)
        .withThrowableOfType(ExecutionException.class)
        .actual()
        .getCause();
  }

  /** Runs numbered tasks, each on its own thread and all from the same moment. */
  static void atOnce(int threads, IntConsumer task) {
    CyclicBarrier start = new CyclicBarrier(threads);
    List<Future<Integer>> running = new ArrayList<>();
    for (int i = 0; i < threads; i++) {
      int number = i;
      running.add(
          inBackground(
              () -> {
                start.await();
                task.accept(number);
                return number;
              }));
    }
    running.forEach(OnSharedBroker::resultOf);
  }
}
