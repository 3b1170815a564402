package io.recordcache.proxy.internal.tls;

import java.security.cert.X509Certificate;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.config.SslConfigs;
import org.apache.kafka.common.security.ssl.SslFactory;
import org.jspecify.annotations.Nullable;

/** A certificate and key with which the proxy connects to brokers for one client. Thread-safe. */
public final class Identity {
  private final PemFiles.KeyAndChain pair;
  private @Nullable Map<String, Object> settingsUsed;
  private @Nullable SslFactory factory;

  Identity(PemFiles.KeyAndChain pair) {
    this.pair = pair;
  }

  X509Certificate certificate() {
    return pair.certificate();
  }

  /** Its subject as a broker spells it. A renewed certificate has the same. */
  public String name() {
    return certificate().getSubjectX500Principal().getName();
  }

  /**
   * The factory for these settings with this key in place of theirs. Each identity has its own, so
   * that none resumes a TLS session of another.
   */
  @SuppressWarnings("ReferenceEquality") // The settings are replaced whole when they change.
  synchronized SslFactory factory(Map<String, Object> settings) {
    if (factory == null || settings != settingsUsed) {
      Map<String, Object> own = new HashMap<>(settings);
      own.keySet()
          .removeIf(name -> name.startsWith("ssl.keystore.") || name.equals("ssl.key.password"));
      own.put(SslConfigs.SSL_KEYSTORE_TYPE_CONFIG, "PEM");
      own.put(SslConfigs.SSL_KEYSTORE_KEY_CONFIG, pair.key());
      own.put(SslConfigs.SSL_KEYSTORE_CERTIFICATE_CHAIN_CONFIG, pair.chain());
      factory = BrokerTls.newFactory(own);
      settingsUsed = settings;
    }
    return factory;
  }
}
