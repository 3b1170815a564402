package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.cli.ThreeBrokers;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Topics;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;

/** The three brokers that all of this package's tests share, and one proxy in front of a relay. */
abstract class Served {
  static final KafkaCluster CLUSTER = ThreeBrokers.CLUSTER;

  /** Carries the shared proxy's connections, and nobody else's. */
  static final Relay RELAY = CLUSTER.relay();

  static final Duration MAX_STALENESS = Duration.ofSeconds(1);

  static final ProxyProcess PROXY =
      ProxyProcess.builder(RELAY.bootstrapServers())
          .arguments("--max-staleness", MAX_STALENESS.toMillis() + "ms")
          .start();

  @BeforeEach
  void resetRelay() {
    RELAY.reset();
  }

  @AfterEach
  void theProxyHadNoFaultOfItsOwn() {
    assertThat(PROXY.output()).doesNotContain("a fault in the proxy", "LEAK", "\tat ");
  }

  /** A topic whose partition N is led by broker N modulo 3, with a replica on every broker. */
  static List<TopicPartition> topic(int partitions) {
    Map<Integer, List<Integer>> replicas = new HashMap<>();
    for (int n = 0; n < partitions; n++) {
      replicas.put(n, List.of(n % 3, (n + 1) % 3, (n + 2) % 3));
    }
    return create(replicas);
  }

  /** A topic with all its partitions on one broker alone. */
  static List<TopicPartition> topicOn(int broker, int partitions) {
    Map<Integer, List<Integer>> replicas = new HashMap<>();
    for (int n = 0; n < partitions; n++) {
      replicas.put(n, List.of(broker));
    }
    return create(replicas);
  }

  private static List<TopicPartition> create(Map<Integer, List<Integer>> replicas) {
    String name = CLUSTER.topics().create(new NewTopic(Topics.uniqueName("served"), replicas));
    return IntStream.range(0, replicas.size()).mapToObj(n -> new TopicPartition(name, n)).toList();
  }

  /** Appends so many random values of 1,000 bytes to each partition. */
  static void fill(List<TopicPartition> partitions, int count) {
    Random random = new Random(count);
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (TopicPartition partition : partitions) {
      for (int n = 0; n < count; n++) {
        byte[] value = new byte[1000];
        random.nextBytes(value);
        records.add(new ProducerRecord<>(partition.topic(), partition.partition(), null, value));
      }
    }
    CLUSTER.records().write(Map.of(), records);
  }

  /** Settings for a client of a proxy: pairs of names and values. */
  static Map<String, Object> through(ProxyProcess proxy, Object... settings) {
    Map<String, Object> config = proxy.clientConfig();
    for (int i = 0; i < settings.length; i += 2) {
      config.put((String) settings[i], settings[i + 1]);
    }
    return config;
  }

  /** What a consumer reads from the brokers themselves. */
  static Map<TopicPartition, List<RecordSnapshot>> direct(
      List<TopicPartition> partitions, IsolationLevel isolation) {
    return Reading.all(CLUSTER, Map.of("isolation.level", isolation.toString()), partitions);
  }
}
