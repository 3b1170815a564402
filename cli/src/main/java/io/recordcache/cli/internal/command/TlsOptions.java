package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.tls.BrokerTls;
import io.recordcache.proxy.internal.tls.ClientTls;
import io.recordcache.proxy.internal.tls.IdentityDirectory;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** TLS and identity under {@code serve}, and the combinations that would give something away. */
final class TlsOptions {
  @Option(
      names = "--tls-cert",
      paramLabel = "FILE",
      description = "A PEM certificate chain, for TLS towards clients.")
  @Nullable Path certificate;

  @Option(names = "--tls-key", paramLabel = "FILE", description = "Its PEM key.")
  @Nullable Path key;

  @Option(
      names = "--tls-client-ca",
      paramLabel = "FILE",
      description = "Clients must show a certificate that this authority has signed.")
  @Nullable Path clientAuthority;

  @Option(
      names = "--identities",
      paramLabel = "DIR",
      description =
          "Pairs of NAME.crt and NAME.key. A client reaches brokers with the one of its own subject.")
  @Nullable Path identities;

  @Option(
      names = "--share-identity",
      description = "Lend the client certificate of -F or -X to every client.")
  boolean shareIdentity;

  @Option(
      names = "--allow-plaintext",
      description = "Serve a TLS cluster without TLS, even beyond this machine.")
  boolean allowPlaintext;

  /** Null for plaintext. */
  @Nullable ClientTls towardsClients() {
    if (certificate == null && key == null) {
      if (clientAuthority != null) {
        throw new CommandException("--tls-client-ca needs --tls-cert and --tls-key");
      }
      return null;
    }
    if (certificate == null || key == null) {
      throw new CommandException("--tls-cert and --tls-key go together; both may name one file");
    }
    return new ClientTls(certificate, key, clientAuthority);
  }

  /**
   * Null for plaintext.
   *
   * @param config the Java client's settings
   * @param given the same before they were translated
   * @param exposed the address that is listened on, or null if that is on loopback
   */
  @Nullable BrokerTls towardsBrokers(
      Map<String, Object> config, Map<String, String> given, @Nullable HostPort exposed) {
    boolean usesTls = "SSL".equals(config.get("security.protocol"));
    if (identities != null) {
      if (clientAuthority == null) {
        throw new CommandException("--identities needs --tls-client-ca, to know who a client is");
      }
      if (shareIdentity) {
        throw new CommandException(
            "--identities gives each client its own identity, and --share-identity one to all; choose one");
      }
      if (!usesTls) {
        throw new CommandException(
            "--identities needs TLS towards the brokers; give -X security.protocol=ssl");
      }
      return new BrokerTls(config, given, new IdentityDirectory(identities));
    }
    if (!usesTls) {
      return null;
    }
    if (BrokerTls.hasKey(config) && !shareIdentity) {
      throw new CommandException(
          "whoever connects would act under the proxy's client certificate;"
              + " give --share-identity if that is meant, or --identities");
    }
    if (exposed != null && shareIdentity && clientAuthority == null) {
      throw new CommandException(
          "--share-identity would lend the certificate to anyone who can reach --listen %s;"
                  .formatted(exposed)
              + " give --tls-client-ca, so that clients must show one of their own");
    }
    if (exposed != null && certificate == null && !allowPlaintext) {
      throw new CommandException(
          "the cluster uses TLS, and --listen %s would serve it in plaintext;".formatted(exposed)
              + " give --tls-cert and --tls-key, or --allow-plaintext");
    }
    return new BrokerTls(config, given, null);
  }
}
