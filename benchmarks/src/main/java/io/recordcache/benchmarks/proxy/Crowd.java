package io.recordcache.benchmarks.proxy;

import static org.awaitility.Awaitility.await;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;

/**
 * A thousand connections to a proxy with little memory. A hundred replay a topic that is larger
 * than its memory tier, and connect anew after each replay. The others wait in fetch sessions at
 * the live end of another, which gets a record now and then. It weighs the proxy's memory after a
 * full collection after a tenth of the time and at the end, and fails if any client has an error or
 * falls behind. Needs Linux.
 */
final class Crowd {
  private static final int REPLAYERS = 100;
  private static final int TAILERS = 900;
  private static final int SAMPLES = 10;
  private static final int TAIL_WAIT_MS = 20_000;

  private final ProxyProcess proxy;

  private final AtomicLong errors = new AtomicLong();

  /** For each replayer the bytes since the last sample, and for each tailer its position. */
  private final AtomicLongArray progress = new AtomicLongArray(REPLAYERS + TAILERS);

  private volatile boolean stopping;

  private Crowd(ProxyProcess proxy) {
    this.proxy = proxy;
  }

  static Table measure(Testbed testbed, Duration length) throws IOException, InterruptedException {
    TopicPartition history = testbed.partition(Dataset.LZ4);
    TopicPartition live = testbed.cluster.topics().createPartition();
    ExecutorService threads = Executors.newCachedThreadPool();
    try (ProxyProcess proxy =
        ProxyProcess.builder(testbed.broker())
            .jvmOptions("-Xmx512m", "-XX:MaxDirectMemorySize=256m")
            .start()) {
      Crowd crowd = new Crowd(proxy);
      try {
        for (int n = 0; n < REPLAYERS + TAILERS; n++) {
          int id = n;
          crowd.start(
              threads, () -> id < REPLAYERS ? crowd.replay(id, history) : crowd.tail(id, live));
        }
        return crowd.watch(testbed, live, length.dividedBy(SAMPLES));
      } finally {
        crowd.stopping = true;
        threads.shutdownNow();
      }
    }
  }

  private void start(ExecutorService threads, Callable<?> client) {
    threads.execute(
        () -> {
          try {
            client.call();
          } catch (Exception e) {
            if (!stopping && errors.incrementAndGet() <= 10) {
              System.err.println("A client failed: " + e);
            }
          }
        });
  }

  private long replay(int id, TopicPartition partition) throws IOException {
    long end = Dataset.LZ4.records();
    for (long from = id * end / REPLAYERS; !stopping; from = 0) {
      try (RawFetcher fetcher = new RawFetcher(Testbed.leader(proxy), partition)) {
        fetcher.seek(from);
        while (fetcher.position() < end) {
          int bytes = fetcher.fetch(500);
          progress.addAndGet(id, bytes);
        }
      }
    }
    return progress.get(id);
  }

  private long tail(int id, TopicPartition partition) throws IOException {
    try (RawFetcher fetcher = new RawFetcher(Testbed.leader(proxy), partition)) {
      fetcher.useSession();
      while (!stopping) {
        fetcher.fetch(TAIL_WAIT_MS);
        progress.set(id, fetcher.position());
      }
    }
    return progress.get(id);
  }

  private Table watch(Testbed testbed, TopicPartition live, Duration interval)
      throws IOException, InterruptedException {
    Table table = new Table("After", "Live heap", "Resident", "Open files");
    long start = System.nanoTime();
    for (int sample = 1; sample <= SAMPLES; sample++) {
      testbed.cluster.records().write(live, "live", 1);
      TimeUnit.NANOSECONDS.sleep(start + sample * interval.toNanos() - System.nanoTime());
      if (sample == 1 || sample == SAMPLES) {
        weigh(table, (double) (System.nanoTime() - start));
      }
      long written = sample;
      await("every client makes progress")
          .atMost(Duration.ofMinutes(1))
          .failFast("a client had an error", () -> errors.get() > 0)
          .until(
              () ->
                  IntStream.range(0, progress.length())
                      .allMatch(id -> progress.get(id) >= (id < REPLAYERS ? 1 : written)));
      IntStream.range(0, REPLAYERS).forEach(id -> progress.set(id, 0));
    }
    if (proxy.metric("recordcache_proxy_incidents_total") > 0) {
      throw new IllegalStateException("The proxy had incidents: " + proxy.output());
    }
    return table;
  }

  private void weigh(Table table, double nanos) throws IOException, InterruptedException {
    String pid = Long.toString(proxy.handle().pid());
    Path process = Path.of("/proc", pid);
    long openFiles;
    try (Stream<Path> files = Files.list(process.resolve("fd"))) {
      openFiles = files.count();
    }
    table.row(
        Units.time(nanos),
        Units.bytes(number(liveObjects(pid), "Total")),
        Units.bytes(1024 * number(Files.readString(process.resolve("status")), "VmRSS:")),
        Long.toString(openFiles));
  }

  /** A histogram is taken in the same pause as its full collection, so it holds no new garbage. */
  private static String liveObjects(String pid) throws IOException, InterruptedException {
    return Child.jdk("jcmd", List.of(pid, "GC.class_histogram")).result();
  }

  /** The last number in the line that starts so. */
  private static double number(String text, String lineStart) {
    String line = text.lines().filter(each -> each.startsWith(lineStart)).findFirst().orElseThrow();
    return Double.parseDouble(line.replaceFirst(".*\\D(\\d+)\\D*$", "$1"));
  }
}
