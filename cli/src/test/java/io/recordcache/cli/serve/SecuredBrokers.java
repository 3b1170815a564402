package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.Access;
import io.recordcache.testkit.Certificates;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Security;
import io.recordcache.testkit.Topics;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.message.FetchRequestData;

/** Three brokers that enforce ACLs, with ids from which only one port follows. Tests share them. */
abstract class SecuredBrokers {
  static final List<Integer> IDS = List.of(1, 100_001, Integer.MAX_VALUE);
  static final KafkaCluster CLUSTER =
      KafkaCluster.builder().brokerIds(IDS.toArray(Integer[]::new)).relays(1).secured().start();
  static final Security SECURITY = CLUSTER.security();
  static final Certificates AUTHORITY = SECURITY.certificates();

  /** A topic with ten records in a partition on each broker, which these users may use. */
  static List<TopicPartition> topicFor(String... users) {
    String name = Topics.uniqueName("secured");
    for (String user : users) {
      SECURITY.grant(user, name, AclOperation.READ, AclOperation.WRITE);
    }
    Map<Integer, List<Integer>> replicas = new HashMap<>();
    for (int n = 0; n < 3; n++) {
      replicas.put(n, List.of(IDS.get(n), IDS.get((n + 1) % 3), IDS.get((n + 2) % 3)));
    }
    CLUSTER.topics().create(new NewTopic(name, replicas));
    List<TopicPartition> partitions =
        IntStream.range(0, 3).mapToObj(n -> new TopicPartition(name, n)).toList();
    partitions.forEach(partition -> CLUSTER.records().write(partition, "secret", 10));
    return partitions;
  }

  /** A fetch of the start of a partition, for a version that names topics. */
  static FetchRequestData fetch(TopicPartition partition) {
    return RawClient.fetch(partition, Uuid.ZERO_UUID, 0);
  }

  static ProxyProcess.Builder overTls(Access access, Path authority) {
    return ProxyProcess.builder(SECURITY.bootstrapServers(access))
        .arguments("-X", "security.protocol=ssl", "-X", "ssl.ca.location=" + authority);
  }

  /** A Java client's settings for TLS, with this certificate or with null none. */
  static Map<String, Object> showing(Certificates.Identity identity, ProxyProcess proxy) {
    Map<String, Object> config = SECURITY.clientConfig(Access.TLS, Security.ANONYMOUS);
    if (identity != null) {
      config.put("ssl.keystore.type", "PEM");
      config.put("ssl.keystore.location", identity.keyAndCertificate().toString());
    }
    config.putAll(proxy.clientConfig());
    return config;
  }

  static void awaitOutput(ProxyProcess proxy, String text) {
    await().atMost(Reading.LIMIT).untilAsserted(() -> assertThat(proxy.output()).contains(text));
  }

  static void awaitReadiness(ProxyProcess proxy, int status) {
    await()
        .atMost(Reading.LIMIT)
        .untilAsserted(
            () -> assertThat(proxy.get("/ready")).matches(page -> page.status() == status));
  }
}
