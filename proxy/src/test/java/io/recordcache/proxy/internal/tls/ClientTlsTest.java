package io.recordcache.proxy.internal.tls;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslHandler;
import io.netty.handler.ssl.SslProvider;
import io.recordcache.testkit.Certificates;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.security.auth.x500.X500Principal;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Handshakes of a Java client with the proxy. */
class ClientTlsTest {
  private static Certificates authority;

  @BeforeAll
  static void createAuthority(@TempDir Path issued) {
    authority = new Certificates(issued);
  }

  @ParameterizedTest
  @ValueSource(strings = {"RSA", "secp256r1", "secp384r1", "secp521r1"})
  void eitherSideMayHaveAnyUsualKey(String key) throws IOException {
    Certificates.Identity pair = authority.identity("both", key);
    ClientTls oneWay = new ClientTls(pair.certificate(), pair.key(), null);
    ClientTls mutual = new ClientTls(pair.certificate(), pair.key(), authority.authority());

    for (String protocol : List.of("TLSv1.2", "TLSv1.3")) {
      assertThat(handshake(oneWay, pair, protocol)).isNull();
      assertThat(handshake(mutual, pair, protocol)).isEqualTo(new X500Principal("CN=both"));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"TLSv1.2", "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA"})
  void whatJavasSecuritySettingsDisableIsNotOffered(String disabled, @TempDir Path files)
      throws Exception {
    Certificates.Identity pair = authority.identity("both", "RSA");
    Path settings =
        Files.writeString(files.resolve("security"), "jdk.tls.disabledAlgorithms=" + disabled);
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Djava.security.properties=" + settings,
                "-cp",
                System.getProperty("java.class.path"),
                PrintsOffer.class.getName(),
                pair.certificate().toString(),
                pair.key().toString())
            .redirectErrorStream(true)
            .start();

    assertThat(process.inputReader().lines())
        .contains("TLSv1.3", "TLS_AES_128_GCM_SHA256")
        .doesNotContain(disabled, "TLSv1.1");
    assertThat(process.waitFor()).isZero();
  }

  /** A JVM reads its security settings only once. */
  static final class PrintsOffer {
    public static void main(String[] pair) {
      ClientTls tls = new ClientTls(Path.of(pair[0]), Path.of(pair[1]), null);
      SSLEngine engine = tls.newHandler(ByteBufAllocator.DEFAULT).engine();
      List.of(engine.getEnabledProtocols()).forEach(System.out::println);
      List.of(engine.getEnabledCipherSuites()).forEach(System.out::println);
    }
  }

  /** Returns whom the proxy takes the client for. */
  private static X500Principal handshake(ClientTls tls, Certificates.Identity pair, String protocol)
      throws SSLException {
    SslHandler accepting = tls.newHandler(ByteBufAllocator.DEFAULT);
    EmbeddedChannel proxy = new EmbeddedChannel(accepting);
    EmbeddedChannel client =
        new EmbeddedChannel(
            SslContextBuilder.forClient()
                .sslProvider(SslProvider.JDK)
                .protocols(protocol)
                .keyManager(pair.certificate().toFile(), pair.key().toFile())
                .trustManager(authority.authority().toFile())
                .build()
                .newHandler(ByteBufAllocator.DEFAULT, "127.0.0.1", 9093));
    try {
      while (carry(client, proxy) || carry(proxy, client)) {}
      assertThat(accepting.handshakeFuture().isSuccess()).as(protocol).isTrue();
      return tls.verifiedSubject(accepting.engine().getSession());
    } finally {
      proxy.finishAndReleaseAll();
      client.finishAndReleaseAll();
    }
  }

  private static boolean carry(EmbeddedChannel from, EmbeddedChannel to) {
    Object bytes = from.readOutbound();
    if (bytes != null) {
      to.writeInbound(bytes);
    }
    return bytes != null;
  }
}
