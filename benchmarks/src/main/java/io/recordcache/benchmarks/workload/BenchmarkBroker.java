package io.recordcache.benchmarks.workload;

import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.testkit.KafkaCluster;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** The broker that benchmarks read from: one started here, or one that another process keeps. */
public final class BenchmarkBroker implements AutoCloseable {
  /** The round trip that {@link #link} adds. */
  public static final Duration ROUND_TRIP = Duration.ofMillis(20);

  private static final String BOOTSTRAP_PROPERTY = "recordcache.bootstrap";
  private static final String LINK_PROPERTY = "recordcache.link";

  /** Several times the number of calls after which a JVM optimizes a method fully. */
  private static final int WARM_UP_FETCHES = Scale.of(50_000);

  private final String bootstrap;
  private final String link;
  private final @Nullable KafkaCluster cluster;

  private BenchmarkBroker(String bootstrap, String link, @Nullable KafkaCluster cluster) {
    this.bootstrap = bootstrap;
    this.link = link;
    this.cluster = cluster;
  }

  /** Starts a broker with the full JIT and Kafka's own defaults, writes these, and warms it up. */
  public static BenchmarkBroker start(List<Dataset> datasets) {
    KafkaCluster cluster = KafkaCluster.builder().fullSpeed().relays(1).start();
    cluster.relay().roundTrip(ROUND_TRIP);
    Stream.concat(datasets.stream(), Stream.of(Dataset.LZ4))
        .distinct()
        .forEach(each -> each.write(cluster));
    warmUp(cluster.bootstrapServers());
    return new BenchmarkBroker(
        cluster.bootstrapServers(), cluster.relay().bootstrapServers(), cluster);
  }

  /** The broker that {@link #jvmArguments} named to this JVM, or else a new one with these. */
  public static BenchmarkBroker inheritOrStart(List<Dataset> datasets) {
    String bootstrap = System.getProperty(BOOTSTRAP_PROPERTY);
    return bootstrap == null
        ? start(datasets)
        : new BenchmarkBroker(bootstrap, System.getProperty(LINK_PROPERTY), null);
  }

  /** The system properties that lead another JVM to this broker. */
  public List<String> jvmArguments() {
    return List.of("-D" + BOOTSTRAP_PROPERTY + "=" + bootstrap, "-D" + LINK_PROPERTY + "=" + link);
  }

  /** The broker's own address, with nothing in between. */
  public String bootstrap() {
    return bootstrap;
  }

  /** The address of a relay that adds {@link #ROUND_TRIP} and does not limit throughput. */
  public String link() {
    return link;
  }

  /** Has the broker compile its fetch path, which the peers depend on most. */
  private static void warmUp(String bootstrap) {
    TopicPartition partition = Dataset.LZ4.partitions().get(0);
    SplittableRandom random = new SplittableRandom(2);
    try (KafkaConsumer<byte[], byte[]> consumer = Consumers.forLookups(bootstrap)) {
      for (int i = 0; i < WARM_UP_FETCHES; i++) {
        Consumers.get(consumer, partition, random.nextInt(Dataset.LZ4.records()));
      }
    }
  }

  @Override
  public void close() {
    if (cluster != null) {
      cluster.close();
    }
  }
}
