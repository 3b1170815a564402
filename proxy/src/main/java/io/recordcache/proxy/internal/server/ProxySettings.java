package io.recordcache.proxy.internal.server;

import io.recordcache.proxy.internal.brokers.AddressPlan;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.tls.BrokerTls;
import io.recordcache.proxy.internal.tls.ClientTls;
import io.recordcache.proxy.internal.tls.IdentityDirectory;
import io.recordcache.proxy.internal.tls.Reloading;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How to run a proxy.
 *
 * @param brokerTls TLS towards the brokers, or null for plaintext
 * @param clientTls TLS towards clients, or null for plaintext
 * @param discoveryLogin an admin client's settings with which to ask for the brokers, or null
 * @param metrics where to answer HTTP, or null
 * @param directory where the brokers' addresses are kept over a restart
 */
public record ProxySettings(
    List<HostPort> bootstrapServers,
    AddressPlan addresses,
    @Nullable BrokerTls brokerTls,
    @Nullable ClientTls clientTls,
    @Nullable Reloading<Map<String, Object>> discoveryLogin,
    @Nullable HostPort metrics,
    int maxConnections,
    Path directory) {

  @Nullable IdentityDirectory identities() {
    return brokerTls == null ? null : brokerTls.identities();
  }

  /** The certificates in use on both sides, by what they are used for. */
  Map<String, List<X509Certificate>> certificates() {
    Map<String, List<X509Certificate>> all = new HashMap<>();
    if (brokerTls != null) {
      all.putAll(brokerTls.certificates());
    }
    if (clientTls != null) {
      all.putAll(clientTls.certificates());
    }
    return all;
  }
}
