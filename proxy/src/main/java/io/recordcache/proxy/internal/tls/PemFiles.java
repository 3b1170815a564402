package io.recordcache.proxy.internal.tls;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.SecurityOptions;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import javax.security.auth.x500.X500Principal;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.SslConfigs;
import org.apache.kafka.common.config.types.Password;

/** Reads PEM files with the library's reader, which knows the forms that OpenSSL writes. */
final class PemFiles {
  /**
   * A key and its certificates in the form that Kafka's and Netty's TLS both take.
   *
   * @param certificate the first of the chain, which is the key's own
   */
  record KeyAndChain(String key, String chain, X509Certificate certificate) {
    /** Without the key. */
    @Override
    public String toString() {
      return certificate.getSubjectX500Principal().toString();
    }
  }

  private PemFiles() {}

  /** Its errors call the two files by these names. */
  static KeyAndChain keyAndChain(String chainName, Path chain, String keyName, Path key) {
    Map<String, Object> read =
        translate(
            Map.of(
                "ssl.certificate.location", chain.toString(), "ssl.key.location", key.toString()),
            Map.of("ssl.certificate.location", chainName, "ssl.key.location", keyName));
    String certificates = text(read, SslConfigs.SSL_KEYSTORE_CERTIFICATE_CHAIN_CONFIG);
    List<X509Certificate> parsed = parse(certificates);
    // Java's key stores take no other order, and would say so only when the pair is first used.
    for (int i = 1; i < parsed.size(); i++) {
      X500Principal issuer = parsed.get(i - 1).getIssuerX500Principal();
      X500Principal next = parsed.get(i).getSubjectX500Principal();
      if (!issuer.equals(next)) {
        throw new ConfigException(
            "%s %s is no chain: a certificate that %s has signed is followed by that of %s"
                .formatted(chainName, chain, issuer, next));
      }
    }
    return new KeyAndChain(
        text(read, SslConfigs.SSL_KEYSTORE_KEY_CONFIG), certificates, parsed.get(0));
  }

  static void refuseExpired(X509Certificate certificate) {
    Instant expiry = certificate.getNotAfter().toInstant();
    if (expiry.isBefore(Instant.now())) {
      throw new ConfigException("the new certificate expired at " + expiry);
    }
  }

  /** Its errors call the file by this name. */
  static List<X509Certificate> authorities(String name, Path file) {
    // As an absolute path it cannot be taken for librdkafka's word for the system's authorities.
    Map<String, Object> read =
        translate(
            Map.of("ssl.ca.location", file.toAbsolutePath().toString()),
            Map.of("ssl.ca.location", name));
    return parse(text(read, SslConfigs.SSL_TRUSTSTORE_CERTIFICATES_CONFIG));
  }

  private static Map<String, Object> translate(
      Map<String, String> files, Map<String, String> names) {
    try {
      return translate(files);
    } catch (ConfigException e) {
      String message = String.valueOf(e.getMessage());
      for (Map.Entry<String, String> name : names.entrySet()) {
        message = message.replace(name.getKey(), name.getValue());
      }
      throw new ConfigException(message);
    }
  }

  /** The Java client's settings for librdkafka's settings of TLS. */
  static Map<String, Object> translate(Map<String, String> librdkafkaSettings) {
    Map<String, String> settings = new HashMap<>(librdkafkaSettings);
    settings.put("security.protocol", "ssl");
    return SecurityOptions.translate(settings);
  }

  private static String text(Map<String, Object> settings, String name) {
    Object value = Objects.requireNonNull(settings.get(name));
    return value instanceof Password hidden ? hidden.value() : value.toString();
  }

  static InputStream stream(String pem) {
    return new ByteArrayInputStream(pem.getBytes(UTF_8));
  }

  private static List<X509Certificate> parse(String pem) {
    try {
      return CertificateFactory.getInstance("X.509").generateCertificates(stream(pem)).stream()
          .map(X509Certificate.class::cast)
          .toList();
    } catch (CertificateException e) {
      throw new IllegalStateException("These certificates have been read once already", e);
    }
  }
}
