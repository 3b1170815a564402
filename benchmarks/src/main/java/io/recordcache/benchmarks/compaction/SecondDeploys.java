package io.recordcache.benchmarks.compaction;

import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.runner.Units;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/**
 * What a second deploy downloads, beside the first. Between them 1% is written, and twice {@code
 * compactedMaxAge} passes. That age is shortened to spare the wait, but still outlasts a deploy.
 */
public final class SecondDeploys {
  private static final Duration COMPACTED_MAX_AGE = Duration.ofSeconds(20);
  private static final double WRITTEN_SINCE = 0.01;

  /** A relay for each way, for the two other kinds of topic, and for the plain consumer. */
  private static final int RELAYS_PER_COLUMN = Deployment.Way.values().length + 3;

  private record Row(String label, Deployment deployment, long firstBytes) {}

  private final KafkaCluster kafka;
  private final Deque<Relay> relays = new ArrayDeque<>();
  private final List<Row> rows = new ArrayList<>();
  private final Map<String, List<String>> cells = new LinkedHashMap<>();

  private SecondDeploys(KafkaCluster kafka, int relayCount) {
    this.kafka = kafka;
    IntStream.range(0, relayCount).mapToObj(kafka::relay).forEach(relays::add);
  }

  public static Table measure() throws IOException, InterruptedException {
    int relays = RELAYS_PER_COLUMN * CompactedTopic.BATCH_BYTES.size();
    try (KafkaCluster kafka = KafkaCluster.builder().fullSpeed().secured().relays(relays).start()) {
      return new SecondDeploys(kafka, relays).compare();
    }
  }

  private Table compare() throws IOException, InterruptedException {
    try {
      for (int batchBytes : CompactedTopic.BATCH_BYTES) {
        deployFirst(batchBytes);
      }
      Thread.sleep(2 * COMPACTED_MAX_AGE.toMillis());
      for (Row row : rows) {
        double bytes = (double) row.deployment().deploy();
        add(
            row.label(),
            Units.bytes(bytes) + ", " + Units.number(100 * bytes / row.firstBytes()) + "%");
      }
    } finally {
      for (Row row : rows) {
        row.deployment().close();
      }
    }
    Table table = CompactedTopic.newTable("Downloaded");
    cells.forEach((label, both) -> table.row(label, both.get(0), both.get(1)));
    return table;
  }

  private void deployFirst(int batchBytes) throws IOException, InterruptedException {
    int keys = CompactedTopic.KEYS;
    CompactedTopic changing = CompactedTopic.changing(kafka, keys, batchBytes);
    for (Deployment.Way way : Deployment.Way.values()) {
      deployFirst(way.label, changing, way);
    }
    CompactedTopic unique =
        new CompactedTopic(kafka, keys, batchBytes, false, CompactedTopic.COMPACT);
    deployFirst("Proxy, keys never repeat", unique, Deployment.Way.PROXY);
    unique.writeMore(WRITTEN_SINCE);
    CompactedTopic plain = new CompactedTopic(kafka, keys, batchBytes, true, Map.of());
    deployFirst("Proxy, not compacted", plain, Deployment.Way.PROXY);
    plain.writeMore(WRITTEN_SINCE);
    readDirectlyAndWriteMore(changing);
  }

  private void deployFirst(String label, CompactedTopic topic, Deployment.Way way)
      throws IOException, InterruptedException {
    Deployment deployment = new Deployment(kafka, relays.remove(), topic, way, COMPACTED_MAX_AGE);
    long start = System.nanoTime();
    rows.add(new Row(label, deployment, deployment.deploy()));
    System.err.printf(
        "  %s: the first deploy took %s and %s%n",
        label,
        Units.time((double) (System.nanoTime() - start)),
        Units.bytes((double) rows.get(rows.size() - 1).firstBytes()));
  }

  /**
   * A plain consumer shows the size of the topic, and of what is written after the first deploys.
   */
  private void readDirectlyAndWriteMore(CompactedTopic topic) {
    Relay relay = relays.remove();
    try (KafkaConsumer<byte[], byte[]> consumer = kafka.consumer(relay.clientConfig())) {
      consumer.assign(topic.partitions());
      topic.state.check(topic.readToEnd(consumer));
      add("The whole topic", Units.bytes((double) relay.traffic().bytesDown()));
      relay.resetCounters();
      topic.writeMore(WRITTEN_SINCE);
      topic.readToEnd(consumer);
      add("What is new", Units.bytes((double) relay.traffic().bytesDown()));
    }
  }

  private void add(String label, String cell) {
    cells.computeIfAbsent(label, any -> new ArrayList<>()).add(cell);
  }
}
