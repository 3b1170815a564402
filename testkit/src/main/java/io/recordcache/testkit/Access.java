package io.recordcache.testkit;

import org.jspecify.annotations.Nullable;

/** The ways into a secured cluster. Each leads to a listener that accepts nothing weaker. */
public enum Access {
  /** Encryption alone: every client is {@link Security#ANONYMOUS}. */
  TLS("TLS", "SSL", null),
  /** The user is the common name of the client's certificate. */
  MUTUAL_TLS("MTLS", "SSL", null),
  PLAIN("SASL", "SASL_PLAINTEXT", "PLAIN"),
  SCRAM_SHA_256("SASL", "SASL_PLAINTEXT", "SCRAM-SHA-256"),
  SCRAM_SHA_512("SASL", "SASL_PLAINTEXT", "SCRAM-SHA-512"),
  PLAIN_OVER_TLS("SASLTLS", "SASL_SSL", "PLAIN"),
  SCRAM_SHA_256_OVER_TLS("SASLTLS", "SASL_SSL", "SCRAM-SHA-256"),
  SCRAM_SHA_512_OVER_TLS("SASLTLS", "SASL_SSL", "SCRAM-SHA-512");

  private final String listener;
  private final String protocol;
  private final @Nullable String mechanism;

  Access(String listener, String protocol, @Nullable String mechanism) {
    this.listener = listener;
    this.protocol = protocol;
    this.mechanism = mechanism;
  }

  /** The value of {@code security.protocol}. */
  public String protocol() {
    return protocol;
  }

  /** The value of {@code sasl.mechanism}, or null without SASL. */
  public @Nullable String mechanism() {
    return mechanism;
  }

  public boolean usesTls() {
    return protocol.endsWith("SSL");
  }

  String listener() {
    return listener;
  }
}
