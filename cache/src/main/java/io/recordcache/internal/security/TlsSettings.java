package io.recordcache.internal.security;

import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.List;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.security.auth.SecurityProtocol;

/** Turns OpenSSL's certificate and key files into the inline PEM stores of the Java client. */
final class TlsSettings {
  private static final String HOST_NAME_CHECK = "ssl.endpoint.identification.algorithm";
  private static final String KEY_PASSWORD = "ssl.key.password";

  /** Whoever sets one of these expects an encrypted connection. */
  private static final List<String> MATERIAL =
      List.of(
          "ssl.ca.location",
          "ssl.ca.pem",
          "ssl.certificate.location",
          "ssl.certificate.pem",
          "ssl.key.location",
          "ssl.key.pem",
          KEY_PASSWORD,
          "ssl.truststore.location",
          "ssl.truststore.certificates",
          "ssl.keystore.location",
          "ssl.keystore.key",
          "ssl.keystore.certificate.chain");

  private TlsSettings() {}

  static void translate(PendingSettings settings, SecurityProtocol protocol) {
    if (protocol != SecurityProtocol.SSL && protocol != SecurityProtocol.SASL_SSL) {
      for (String key : MATERIAL) {
        if (settings.has(key)) {
          settings.refuseUnused(
              key,
              "is set, but security.protocol "
                  + protocol.name
                  + " does not encrypt; use ssl or sasl_ssl");
        }
      }
    }
    checks(settings);
    trust(settings);
    identity(settings);
  }

  private static void checks(PendingSettings settings) {
    String verification = settings.take("enable.ssl.certificate.verification");
    if (verification != null && !verification.equalsIgnoreCase("true")) {
      throw new ConfigException(
          "enable.ssl.certificate.verification="
              + verification
              + " cannot be honoured: the Java client always verifies the broker. Trust its"
              + " certificate with ssl.ca.location; "
              + HOST_NAME_CHECK
              + "=none drops the host name check");
    }
    String algorithm = settings.get(HOST_NAME_CHECK);
    if ("none".equalsIgnoreCase(algorithm)) {
      settings.put(HOST_NAME_CHECK, "");
    } else if (algorithm != null && !algorithm.equalsIgnoreCase("https")) {
      throw new ConfigException(HOST_NAME_CHECK + " is '" + algorithm + "'; use https or none");
    }
    String suites = settings.get("ssl.cipher.suites");
    if (suites != null && !suites.matches("(?:[\\s,]|(?:TLS|SSL)_\\w++)++")) {
      throw new ConfigException(
          "ssl.cipher.suites cannot be honoured in OpenSSL's notation; list standard names such as"
              + " TLS_AES_256_GCM_SHA384, with commas");
    }
  }

  private static void trust(PendingSettings settings) {
    if ("probe".equals(settings.get("ssl.ca.location"))) {
      // librdkafka's word for the system's authorities, which are the Java client's default.
      settings.take("ssl.ca.location");
    }
    if ("probe".equals(settings.get("https.ca.location"))) {
      settings.take("https.ca.location");
    }
    PemSource authorities = PemSource.take(settings, "ssl.ca");
    if (authorities == null) {
      return;
    }
    claimStore(settings, authorities, "ssl.truststore", "certificates");
    settings.put(
        "ssl.truststore.certificates", Certificates.encode(Certificates.authorities(authorities)));
  }

  private static void identity(PendingSettings settings) {
    PemSource certificate = PemSource.take(settings, "ssl.certificate");
    PemSource key = PemSource.take(settings, "ssl.key");
    if (certificate == null && key == null) {
      if (settings.has(KEY_PASSWORD)
          && !settings.has("ssl.keystore.location")
          && !settings.has("ssl.keystore.key")) {
        settings.refuseUnused(KEY_PASSWORD, "is set, but ssl.key.location is not");
      }
      return;
    }
    if (certificate == null || key == null) {
      throw new ConfigException(
          "a client certificate needs both ssl.certificate.location and ssl.key.location, but "
              + (key == null ? "the key" : "the certificate")
              + " is not set; both may name the same file");
    }
    claimStore(settings, key, "ssl.keystore", "key", "certificate.chain");

    // The client would try to decrypt the plain key if it saw the password.
    String password = settings.takeExact(KEY_PASSWORD);
    PrivateKey privateKey = PrivateKeys.read(key, password);
    List<X509Certificate> chain = Certificates.chain(certificate);
    PrivateKeys.checkMatch(key, privateKey, certificate, chain);
    settings.put("ssl.keystore.key", Pem.encode("PRIVATE KEY", privateKey.getEncoded()));
    settings.put("ssl.keystore.certificate.chain", Certificates.encode(chain));
  }

  /** Makes one of the client's two stores an inline PEM store, unless it is set up otherwise. */
  private static void claimStore(
      PendingSettings settings, PemSource source, String store, String... contents) {
    settings.refuseBeside(source.setting(), store + ".location", store + ".password");
    for (String content : contents) {
      settings.refuseBeside(source.setting(), store + "." + content);
    }
    if (!"PEM".equalsIgnoreCase(settings.get(store + ".type"))) {
      settings.refuseBeside(source.setting(), store + ".type");
    }
    // The client takes an empty location or password for one that is set.
    settings.take(store + ".location");
    settings.take(store + ".password");
    settings.put(store + ".type", "PEM");
  }
}
