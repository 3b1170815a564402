package io.recordcache.proxy.internal.server;

import io.recordcache.proxy.internal.brokers.BrokerDirectory;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.connection.ThrowableMessages;
import io.recordcache.proxy.internal.tls.Reloading;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeClusterOptions;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Node;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Asks a cluster that wants a login for its brokers, with a login of the proxy's own. It is an
 * admin client, which cannot fetch, and no client's request ever travels on its connections. One
 * thread at a time may use it.
 */
final class DiscoveryLogin implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(DiscoveryLogin.class);
  private static final int TIMEOUT_MS = 10_000;

  private final Reloading<Map<String, Object>> settings;
  private final BrokerDirectory directory;
  private volatile @Nullable Admin admin;
  private boolean failing;

  DiscoveryLogin(Reloading<Map<String, Object>> settings, BrokerDirectory directory) {
    this.settings = settings;
    this.directory = directory;
  }

  /** Waits for the answer. A failure is logged, once until there has been an answer again. */
  void learnBrokers() {
    if (settings.refresh()) {
      close();
    }
    try {
      Admin client = admin != null ? admin : Admin.create(settings.get());
      admin = client;
      Collection<Node> brokers =
          client.describeCluster(new DescribeClusterOptions().timeoutMs(TIMEOUT_MS)).nodes().get();
      directory.keepProblemsOf(id -> brokers.stream().anyMatch(broker -> broker.id() == id));
      brokers.forEach(
          broker -> directory.learn(broker.id(), new HostPort(broker.host(), broker.port())));
      failing = false;
    } catch (ExecutionException | KafkaException e) {
      if (!failing) {
        LOG.warn("The login of --discovery-config fails: {}", explain(e));
      }
      failing = true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Kafka quotes the word of a JAAS entry that it stumbles on, which is often the password. */
  private static String explain(Exception failure) {
    String message = ThrowableMessages.innermost(failure);
    return message.endsWith("' in JAAS config")
        ? "sasl.jaas.config must have the form: <login module> required name=\"value\" ...;"
        : message;
  }

  @Override
  public void close() {
    Admin client = admin;
    admin = null;
    if (client != null) {
      client.close(Duration.ofSeconds(1));
    }
  }
}
