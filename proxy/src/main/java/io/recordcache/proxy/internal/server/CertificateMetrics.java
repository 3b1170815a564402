package io.recordcache.proxy.internal.server;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.Supplier;

/** The time to each certificate's expiry, by its use and its subject. Thread-safe. */
final class CertificateMetrics {
  private final MultiGauge gauge;
  private final Supplier<Map<String, List<X509Certificate>>> certificates;
  private volatile Map<Tags, Instant> expiries = Map.of();

  CertificateMetrics(
      String prefix,
      MeterRegistry registry,
      Supplier<Map<String, List<X509Certificate>>> certificates) {
    this.certificates = certificates;
    gauge =
        MultiGauge.builder(prefix + "certificate.expiry")
            .baseUnit("seconds")
            .description("The time until a certificate expires, negative once it has")
            .register(registry);
  }

  /** Follows the files. While a certificate and its renewal are both in use, the later counts. */
  synchronized void update() {
    Map<Tags, Instant> now = new HashMap<>();
    certificates
        .get()
        .forEach(
            (use, all) -> {
              for (X509Certificate each : all) {
                now.merge(
                    Tags.of("use", use, "subject", each.getSubjectX500Principal().getName()),
                    each.getNotAfter().toInstant(),
                    BinaryOperator.maxBy(Comparator.naturalOrder()));
              }
            });
    expiries = now;
    gauge.register(
        now.keySet().stream()
            .map(tags -> MultiGauge.Row.of(tags, () -> secondsLeft(tags)))
            .toList());
  }

  private double secondsLeft(Tags tags) {
    Instant expiry = expiries.get(tags);
    return expiry == null
        ? Double.NaN
        : (double) Duration.between(Instant.now(), expiry).toSeconds();
  }
}
