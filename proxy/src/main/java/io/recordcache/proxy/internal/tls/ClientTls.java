package io.recordcache.proxy.internal.tls;

import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import javax.security.auth.x500.X500Principal;
import org.apache.kafka.common.config.ConfigException;
import org.jspecify.annotations.Nullable;

/**
 * TLS towards clients: the proxy's certificate, and the authorities that must have signed theirs.
 */
public final class ClientTls {
  private record Loaded(SslContext context, @Nullable X509TrustManager trust) {}

  private final Reloading<PemFiles.KeyAndChain> own;
  private final @Nullable Reloading<List<X509Certificate>> authorities;
  private volatile Loaded loaded;

  /**
   * Reads the files.
   *
   * @param clientAuthority null if clients need no certificate
   * @throws ConfigException if one is unusable, naming its option
   */
  public ClientTls(Path chain, Path key, @Nullable Path clientAuthority) {
    own =
        Reloading.read(
                "--tls-cert and --tls-key",
                List.of(chain, key),
                () -> PemFiles.keyAndChain("--tls-cert", chain, "--tls-key", key))
            .checkingRenewals(pair -> PemFiles.refuseExpired(pair.certificate()));
    String name = "--tls-client-ca";
    authorities =
        clientAuthority == null
            ? null
            : Reloading.read(
                name, List.of(clientAuthority), () -> PemFiles.authorities(name, clientAuthority));
    loaded = load(own.get(), authorities);
  }

  private static Loaded load(
      PemFiles.KeyAndChain own, @Nullable Reloading<List<X509Certificate>> authorities) {
    try {
      SslContextBuilder builder =
          SslContextBuilder.forServer(PemFiles.stream(own.chain()), PemFiles.stream(own.key()));
      offerOnlyWhatJavaAllows(builder);
      X509TrustManager trust = authorities == null ? null : trustOnly(authorities.get());
      if (trust != null) {
        // BoringSSL, the default, takes a third less CPU. But it refuses some clients' keys that a
        // broker takes, such as those on P-521, and Netty has no setting for that.
        builder.sslProvider(SslProvider.JDK).trustManager(trust).clientAuth(ClientAuth.REQUIRE);
      }
      return new Loaded(builder.build(), trust);
    } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
      throw new ConfigException("--tls-cert cannot be used: " + e.getMessage());
    }
  }

  /** BoringSSL knows nothing of {@code jdk.tls.disabledAlgorithms}. */
  private static void offerOnlyWhatJavaAllows(SslContextBuilder builder)
      throws GeneralSecurityException {
    SSLContext java = SSLContext.getInstance("TLS");
    java.init(null, new TrustManager[0], null);
    SSLEngine allowed = java.createSSLEngine();
    List<String> protocols = List.of(allowed.getEnabledProtocols());
    List<String> suites = List.of(allowed.getEnabledCipherSuites());
    builder
        .protocols(Stream.of("TLSv1.3", "TLSv1.2").filter(protocols::contains).toList())
        .ciphers(
            null,
            (asked, usual, known) ->
                usual.stream().filter(suites::contains).toArray(String[]::new));
  }

  private static X509TrustManager trustOnly(List<X509Certificate> authorities)
      throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance("PKCS12");
    store.load(null, null);
    for (X509Certificate authority : authorities) {
      store.setCertificateEntry(Integer.toString(store.size()), authority);
    }
    TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
    factory.init(store);
    return (X509TrustManager) factory.getTrustManagers()[0];
  }

  /** Reads the files that have changed. Open connections go on as they are. Not thread-safe. */
  public void refresh() {
    boolean changed = own.refresh();
    if ((authorities != null && authorities.refresh()) || changed) {
      loaded = load(own.get(), authorities);
    }
  }

  public SslHandler newHandler(ByteBufAllocator allocator) {
    return loaded.context.newHandler(allocator);
  }

  /**
   * The subject of a client's certificate, or null if clients need none. The certificate is checked
   * again: a resumed session was checked only when it began, perhaps before the certificate expired
   * or its authority was removed.
   */
  public @Nullable X500Principal verifiedSubject(SSLSession session) throws SSLException {
    X509TrustManager trust = loaded.trust;
    if (trust == null) {
      return null;
    }
    X509Certificate[] chain =
        Arrays.stream(session.getPeerCertificates())
            .map(X509Certificate.class::cast)
            .toArray(X509Certificate[]::new);
    try {
      chain[0].checkValidity();
      trust.checkClientTrusted(chain, chain[0].getPublicKey().getAlgorithm());
    } catch (CertificateException e) {
      throw new SSLException(e);
    }
    return chain[0].getSubjectX500Principal();
  }

  /** The certificates in use, by what they are used for. */
  public Map<String, List<X509Certificate>> certificates() {
    return Map.of(
        "server",
        List.of(own.get().certificate()),
        "client_ca",
        authorities == null ? List.of() : authorities.get());
  }
}
