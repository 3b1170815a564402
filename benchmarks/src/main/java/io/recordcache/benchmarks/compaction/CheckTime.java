package io.recordcache.benchmarks.compaction;

import io.recordcache.ReadQuery;
import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/**
 * The time of a warm rebuild that needs a check, beside one that follows a check at once. A cache's
 * first check has to search for a sentinel, and a later one has it already. Each round has a new
 * cache in memory, and nothing is written meanwhile.
 */
public final class CheckTime {
  private static final int WARM_UP_ROUNDS = Scale.of(2);
  private static final int ROUNDS = Scale.of(5);

  /** Also {@code maxStaleness}. It outlasts two rebuilds, so the second needs no check. */
  private static final Duration COMPACTED_MAX_AGE = Duration.ofSeconds(3);

  private final KafkaCluster kafka;
  private final CompactedTopic topic;
  private final boolean attached;
  private final Samples first = new Samples();
  private final Samples later = new Samples();
  private final Samples unchecked = new Samples();
  private long rebuiltAtNanos;

  private CheckTime(KafkaCluster kafka, CompactedTopic topic, boolean attached) {
    this.kafka = kafka;
    this.topic = topic;
    this.attached = attached;
  }

  public static Table measure(KafkaCluster kafka) throws InterruptedException {
    Table table = CompactedTopic.newTable("Warm rebuild");
    List<CompactedTopic> topics =
        CompactedTopic.BATCH_BYTES.stream()
            .map(bytes -> CompactedTopic.changing(kafka, CompactedTopic.KEYS, bytes))
            .toList();
    List<CheckTime> cells = new ArrayList<>();
    for (boolean attached : new boolean[] {true, false}) {
      topics.forEach(topic -> cells.add(new CheckTime(kafka, topic, attached)));
    }
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      round(cells, round >= 0);
    }
    for (int n = 0; n < cells.size(); n += 2) {
      CheckTime small = cells.get(n);
      CheckTime large = cells.get(n + 1);
      String reader = small.attached ? "Consumer" : "`read`";
      table.row(reader + ", first check", small.cell(small.first), large.cell(large.first));
      table.row("A later check", small.cell(small.later), large.cell(large.later));
    }
    return table;
  }

  /** They take turns, so that each one's wait is spent on the others' work. */
  private static void round(List<CheckTime> cells, boolean measured) throws InterruptedException {
    List<RecordCache> caches = cells.stream().map(CheckTime::filledCache).toList();
    try {
      for (boolean isFirst : new boolean[] {true, false}) {
        for (int n = 0; n < cells.size(); n++) {
          cells.get(n).rebuildTwice(caches.get(n), isFirst, measured);
        }
      }
    } finally {
      caches.forEach(RecordCache::close);
    }
  }

  private RecordCache filledCache() {
    RecordCache cache =
        RecordCache.builder(kafka.clientConfig())
            .storage(RecordStorage.inMemory(1 << 30))
            .maxStaleness(COMPACTED_MAX_AGE)
            .compactedMaxAge(COMPACTED_MAX_AGE)
            .build();
    rebuild(cache);
    return cache;
  }

  private void rebuildTwice(RecordCache cache, boolean isFirst, boolean measured)
      throws InterruptedException {
    TimeUnit.NANOSECONDS.sleep(rebuiltAtNanos + COMPACTED_MAX_AGE.toNanos() - System.nanoTime());
    double withCheck = rebuild(cache);
    double without = rebuild(cache);
    if (measured) {
      (isFirst ? first : later).add(withCheck);
      unchecked.add(without);
    }
  }

  /** Returns the nanoseconds that it took. */
  private double rebuild(RecordCache cache) {
    long start = System.nanoTime();
    if (attached) {
      topic.rebuild(Map.of("fetch.max.wait.ms", 0), cache);
    } else {
      KeyState rebuilt = new KeyState();
      try (RecordReader reader = cache.read(ReadQuery.builder().topic(topic.name).build())) {
        while (reader.next()) {
          rebuilt.put(Objects.requireNonNull(reader.key()), reader.value());
        }
      }
      topic.state.check(rebuilt);
    }
    rebuiltAtNanos = System.nanoTime();
    return (double) (rebuiltAtNanos - start);
  }

  private String cell(Samples nanos) {
    return Units.time(nanos.median()) + ", " + Units.ratio(nanos.median() / unchecked.median());
  }
}
