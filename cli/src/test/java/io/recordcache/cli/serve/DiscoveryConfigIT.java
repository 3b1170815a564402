package io.recordcache.cli.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.Access;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Relay;
import io.recordcache.testkit.Security;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.protocol.ApiKeys;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A proxy with a login of its own, in front of a cluster that wants SASL. */
@Tag("slow")
class DiscoveryConfigIT extends SecuredBrokers {
  @TempDir Path files;

  private Path login(String password) throws IOException {
    String settings =
        "security.protocol=sasl_plaintext\nsasl.mechanism=PLAIN\nsasl.username=admin\n";
    Path next = Files.writeString(files.resolve("next"), settings + "sasl.password=" + password);
    return Files.move(next, files.resolve("login"), StandardCopyOption.ATOMIC_MOVE);
  }

  private static Map<String, Object> as(String user, ProxyProcess proxy) {
    Map<String, Object> config = SECURITY.clientConfig(Access.PLAIN, user);
    config.putAll(proxy.clientConfig());
    // It never returns to the bootstrap address, as most clients but Java's never do.
    config.put("metadata.recovery.strategy", "none");
    return config;
  }

  @Test
  void aNewProxyServesAClientThatHoldsTheOldOnesMetadataAndLendsItsLoginToNobody()
      throws IOException {
    List<TopicPartition> partitions = topicFor(Security.ALICE);
    SECURITY.grant(Security.BOB, partitions.get(0).topic(), AclOperation.DESCRIBE);
    var expected = Reading.all(CLUSTER, Map.of(), partitions);
    String password = SECURITY.password(Security.ADMIN);
    Relay relay = CLUSTER.relay();
    try (ProxyProcess old = ProxyProcess.builder(relay.bootstrapServers()).start();
        Reading reading = new Reading(CLUSTER, as(Security.ALICE, old))) {
      reading.consumer.assign(partitions);
      reading.toEnd(partitions);
      reading.consumer.pause(partitions);
      old.kill();
      await().atMost(Reading.LIMIT).until(() -> relay.openConnections() == 0);
      relay.reset();
      try (ProxyProcess fresh =
          ProxyProcess.builder(relay.bootstrapServers())
              .portsOf(old)
              .arguments("--discovery-config", login("mistyped-secret"), "--verbose")
              .start()) {
        assertThat(fresh.output()).contains("The login of --discovery-config fails");
        login(password);
        IDS.forEach(id -> awaitOutput(fresh, "Broker " + id + " at"));
        assertThat(relay.traffic().requests(ApiKeys.FETCH)).isZero();

        reading.records.clear();
        partitions.forEach(partition -> reading.consumer.seek(partition, 0));
        reading.consumer.resume(partitions);
        assertThat(reading.toEnd(partitions)).isEqualTo(expected);
        assertThatThrownBy(() -> Reading.all(CLUSTER, as(Security.BOB, fresh), partitions))
            .isInstanceOf(TopicAuthorizationException.class);
        try (RawClient anonymous = new RawClient(fresh.port(1))) {
          anonymous.send(fetch(partitions.get(0)), 12);
          assertThat(new String(anonymous.readUntilClosed(), UTF_8)).doesNotContain("secret");
        }
        assertThat(fresh.output()).doesNotContain(password, "mistyped-secret");
      }
    }
  }
}
