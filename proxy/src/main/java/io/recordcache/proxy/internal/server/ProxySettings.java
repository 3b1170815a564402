package io.recordcache.proxy.internal.server;

import io.recordcache.proxy.internal.brokers.AddressPlan;
import io.recordcache.proxy.internal.brokers.HostPort;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How to run a proxy.
 *
 * @param brokerTls the Java client's TLS settings towards the brokers, or null for plaintext
 * @param clientTls the Java client's key store settings towards clients, or null for plaintext
 * @param metrics where to answer HTTP, or null
 * @param directory where the brokers' addresses are kept over a restart
 */
public record ProxySettings(
    List<HostPort> bootstrapServers,
    AddressPlan addresses,
    @Nullable Map<String, Object> brokerTls,
    @Nullable Map<String, Object> clientTls,
    @Nullable HostPort metrics,
    int maxConnections,
    Path directory) {

  /** Without the settings of TLS, which hold keys. */
  @Override
  public String toString() {
    return bootstrapServers + " as " + addresses;
  }
}
