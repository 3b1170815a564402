package io.recordcache.benchmarks.workload;

import io.recordcache.testkit.KafkaCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** The broker that benchmarks read from: one started here, or one that another process keeps. */
public final class BenchmarkBroker implements AutoCloseable {
  /** The round trip that {@link #link} adds. */
  public static final Duration ROUND_TRIP = Duration.ofMillis(20);

  private static final Duration SHORT_ROUND_TRIP = Duration.ofMillis(2);
  private static final String SHORT_LINK_PROPERTY = "recordcache.shortLink";
  private static final String BOOTSTRAP_PROPERTY = "recordcache.bootstrap";
  private static final String LINK_PROPERTY = "recordcache.link";

  /** Several times the number of calls after which a JVM optimizes a method fully. */
  private static final int WARM_UP_FETCHES = 50_000;

  private final String bootstrap;
  private final @Nullable String link;
  private final @Nullable String shortLink;
  private final @Nullable KafkaCluster cluster;

  private BenchmarkBroker(
      String bootstrap,
      @Nullable String link,
      @Nullable String shortLink,
      @Nullable KafkaCluster cluster) {
    this.bootstrap = bootstrap;
    this.link = link;
    this.shortLink = shortLink;
    this.cluster = cluster;
  }

  /** Starts a broker with the full JIT and Kafka's own defaults. */
  public static BenchmarkBroker start() {
    KafkaCluster cluster = KafkaCluster.builder().fullSpeed().relays(2).start();
    cluster.relay().parseRequests(false);
    cluster.relay().roundTrip(ROUND_TRIP);
    cluster.relay(1).parseRequests(false);
    cluster.relay(1).roundTrip(SHORT_ROUND_TRIP);
    return new BenchmarkBroker(
        cluster.bootstrapServers(),
        cluster.relay().bootstrapServers(),
        cluster.relay(1).bootstrapServers(),
        cluster);
  }

  /** A broker that is running already, and stays so after {@link #close}. */
  public static BenchmarkBroker at(
      String bootstrap, @Nullable String link, @Nullable String shortLink) {
    return new BenchmarkBroker(bootstrap, link, shortLink, null);
  }

  /** The broker that {@link #jvmArguments} named to this JVM, or else a new one, prepared. */
  public static BenchmarkBroker inheritOrStart(Dataset dataset) {
    String bootstrap = System.getProperty(BOOTSTRAP_PROPERTY);
    if (bootstrap != null) {
      return at(
          bootstrap, System.getProperty(LINK_PROPERTY), System.getProperty(SHORT_LINK_PROPERTY));
    }
    BenchmarkBroker broker = start();
    broker.ensure(dataset);
    broker.warmUp();
    return broker;
  }

  /** The system properties that lead another JVM to this broker. */
  public List<String> jvmArguments() {
    List<String> arguments = new ArrayList<>(List.of("-D" + BOOTSTRAP_PROPERTY + "=" + bootstrap));
    if (link != null) {
      arguments.add("-D" + LINK_PROPERTY + "=" + link);
    }
    if (shortLink != null) {
      arguments.add("-D" + SHORT_LINK_PROPERTY + "=" + shortLink);
    }
    return arguments;
  }

  /** The broker's own address, with nothing in between. */
  public String bootstrap() {
    return bootstrap;
  }

  /** The address of a relay that adds {@link #ROUND_TRIP} and does not limit throughput. */
  public String link() {
    return address(ROUND_TRIP.toMillis());
  }

  /** The address at which a round trip takes 0, 2 or 20 ms more. */
  public String address(long linkMs) {
    if (linkMs == 0) {
      return bootstrap;
    }
    String relay =
        linkMs == ROUND_TRIP.toMillis()
            ? link
            : linkMs == SHORT_ROUND_TRIP.toMillis() ? shortLink : null;
    if (relay == null) {
      throw new IllegalStateException(
          "There is no link of " + linkMs + " ms. serve prints the options for those of 2 and 20.");
    }
    return relay;
  }

  /** Writes the dataset unless the broker has it. */
  public void ensure(Dataset dataset) {
    DatasetWriter.ensure(bootstrap, dataset);
  }

  /** Has a broker that was started here compile its fetch path, which the peers depend on most. */
  public void warmUp() {
    if (cluster == null) {
      return;
    }
    ensure(Dataset.LZ4);
    TopicPartition partition = Dataset.LZ4.partitions().get(0);
    SplittableRandom random = new SplittableRandom(2);
    try (LookupConsumer consumer = new LookupConsumer(bootstrap)) {
      for (int i = 0; i < WARM_UP_FETCHES; i++) {
        consumer.get(partition, random.nextInt(Dataset.LZ4.records()));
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
