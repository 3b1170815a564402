package io.recordcache.proxy.internal.tls;

import io.recordcache.proxy.internal.brokers.HostPort;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.KeyStoreException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import javax.net.ssl.SSLEngine;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.network.ConnectionMode;
import org.apache.kafka.common.security.auth.SslEngineFactory;
import org.apache.kafka.common.security.ssl.SslFactory;
import org.jspecify.annotations.Nullable;

/** TLS towards brokers, by Kafka's own factory, so that every setting of the Java client works. */
public final class BrokerTls {
  /** Each of these can make the Java client show a certificate. */
  private static final List<String> KEY_SETTINGS =
      List.of("ssl.keystore.location", "ssl.keystore.key", "ssl.engine.factory.class");

  /** librdkafka's settings for PEM, whose files the Java client never sees. */
  private static final Pattern PEM_SETTING =
      Pattern.compile("ssl\\.(ca|certificate|key)\\.(location|pem)");

  private record Loaded(Map<String, Object> settings, SslFactory factory) {}

  private final Reloading<Loaded> loaded;
  private final @Nullable IdentityDirectory identities;

  /**
   * Loads the stores.
   *
   * @param settings the Java client's
   * @param given the same before they were translated, which name the files to watch
   * @param identities null if all clients share the settings' own certificate, or there is none
   */
  public BrokerTls(
      Map<String, Object> settings,
      Map<String, String> given,
      @Nullable IdentityDirectory identities) {
    this.identities = identities;
    Map<String, String> pem = new HashMap<>(given);
    boolean hasPemKey = given.containsKey("ssl.key.location") || given.containsKey("ssl.key.pem");
    pem.keySet()
        .removeIf(
            name ->
                !PEM_SETTING.matcher(name).matches()
                    && !(hasPemKey && name.equals("ssl.key.password")));
    Supplier<Loaded> again =
        () -> {
          Map<String, Object> changed = new HashMap<>(settings);
          changed.putAll(PemFiles.translate(pem));
          return new Loaded(changed, newFactory(changed));
        };
    loaded =
        new Reloading<>("TLS files for the brokers", files(given), again)
            .set(new Loaded(settings, newFactory(settings)));
  }

  /** The files that a client's settings of TLS name. */
  public static List<Path> files(Map<String, String> given) {
    return given.entrySet().stream()
        .filter(each -> each.getKey().matches("ssl\\..*\\.location") && !each.getValue().isBlank())
        .map(each -> Path.of(each.getValue().strip()))
        .toList();
  }

  /** Whether a Java client with these settings may show a certificate. */
  public static boolean hasKey(Map<String, Object> settings) {
    return KEY_SETTINGS.stream().anyMatch(settings::containsKey);
  }

  static SslFactory newFactory(Map<String, Object> settings) {
    SslFactory factory = new SslFactory(ConnectionMode.CLIENT);
    Map<String, Object> all = new HashMap<>(settings);
    all.putAll(new ConfigDef().withClientSslSupport().parse(settings));
    factory.configure(all);
    return factory;
  }

  public @Nullable IdentityDirectory identities() {
    return identities;
  }

  /** Reads the files that have changed. Open connections go on as they are. Not thread-safe. */
  public void refresh() {
    loaded.refresh();
    if (identities != null) {
      identities.refresh();
    }
  }

  /** Makes engines that show this identity, or with null the settings' own certificate, if any. */
  public Function<HostPort, SSLEngine> engines(@Nullable Identity identity) {
    return broker -> {
      Loaded now = loaded.get();
      SslFactory factory = identity == null ? now.factory : identity.factory(now.settings);
      return factory.createSslEngine(broker.host(), broker.port());
    };
  }

  /**
   * A client's identity with which the proxy can finish a handshake, or null if it has a
   * certificate of its own, needs none, or has no pair that is valid now.
   *
   * @param failures how many handshakes have failed, so that one bad identity is not tried for ever
   */
  public @Nullable Identity identityForProbe(int failures) {
    List<Identity> all =
        identities == null || hasKey(loaded.get().settings)
            ? List.of()
            : identities.all().stream().filter(IdentityDirectory::isValidNow).toList();
    return all.isEmpty() ? null : all.get(Math.floorMod(failures, all.size()));
  }

  /** The certificates in use, by what they are used for. The system's authorities are left out. */
  public Map<String, List<X509Certificate>> certificates() {
    SslEngineFactory stores = loaded.get().factory.sslEngineFactory();
    return Map.of(
        "broker_ca", certificates(stores.truststore()),
        "proxy_identity", certificates(stores.keystore()),
        "client_identity",
            identities == null
                ? List.of()
                : identities.all().stream().map(Identity::certificate).toList());
  }

  private static List<X509Certificate> certificates(@Nullable KeyStore store) {
    if (store == null) {
      return List.of();
    }
    List<X509Certificate> all = new ArrayList<>();
    try {
      for (String alias : Collections.list(store.aliases())) {
        if (store.getCertificate(alias) instanceof X509Certificate certificate) {
          all.add(certificate);
        }
      }
    } catch (KeyStoreException e) {
      throw new IllegalStateException("A store that is in use has been loaded", e);
    }
    return all;
  }
}
