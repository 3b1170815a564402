package io.recordcache.proxy.internal.tls;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.testkit.Certificates;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.cert.X509Certificate;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Pairs that are well-formed and match their keys, and that no peer would accept all the same. */
class RenewalTest {
  @TempDir static Path issued;

  private static Certificates.Identity good;
  private static Certificates.Identity expired;
  private static Certificates.Identity wrongChain;

  @TempDir Path files;

  @BeforeAll
  static void issue() throws IOException {
    Certificates authority = new Certificates(issued);
    good = authority.issue("CN=alice", 9);
    expired = authority.issue("CN=alice", -1);
    Certificates.Identity renewed = authority.issue("CN=alice", 20);
    Path chain =
        Files.writeString(
            issued.resolve("chain"),
            Files.readString(renewed.certificate()) + Files.readString(good.certificate()));
    wrongChain = new Certificates.Identity(chain, renewed.key(), chain);
  }

  private void install(String name, Certificates.Identity pair) throws IOException {
    for (String ending : List.of(".crt", ".key")) {
      Path next =
          Files.copy(
              ending.equals(".crt") ? pair.certificate() : pair.key(), files.resolve("next"));
      Files.move(next, files.resolve(name + ending), StandardCopyOption.ATOMIC_MOVE);
    }
  }

  private BrokerTls towardsBrokers() {
    return new BrokerTls(Map.of(), Map.of(), new IdentityDirectory(files));
  }

  @Test
  void theProxyKeepsItsCertificate() throws IOException {
    install("tls", good);
    ClientTls tls = new ClientTls(files.resolve("tls.crt"), files.resolve("tls.key"), null);
    Map<String, List<X509Certificate>> before = tls.certificates();

    for (Certificates.Identity bad : List.of(wrongChain, expired)) {
      install("tls", bad);
      tls.refresh();

      assertThat(tls.certificates()).isEqualTo(before);
    }
  }

  @Test
  void aClientKeepsItsIdentity() throws IOException {
    install("user", good);
    BrokerTls tls = towardsBrokers();
    X509Certificate before = tls.identities().all().get(0).certificate();

    for (Certificates.Identity bad : List.of(wrongChain, expired)) {
      install("user", bad);
      tls.refresh();

      Identity now = tls.identities().find(before.getSubjectX500Principal());
      assertThat(tls.engines(now).apply(new HostPort("127.0.0.1", 1))).isNotNull();
      assertThat(now.certificate()).isEqualTo(before);
    }
  }

  @Test
  void aReadingThatFailedIsTriedAgainThoughTheFileIsTheSame() throws IOException {
    Iterator<Supplier<String>> readings =
        List.<Supplier<String>>of(
                () -> "first",
                () -> {
                  throw new UncheckedIOException(new IOException("Too many open files"));
                },
                () -> "renewed")
            .iterator();
    Path file = Files.writeString(files.resolve("tls.crt"), "first");
    Reloading<String> value = Reloading.read("it", List.of(file), () -> readings.next().get());
    Files.writeString(file, "renewed");

    assertThat(value.refresh()).isFalse();
    assertThat(value.refresh()).isTrue();
    assertThat(value.refresh()).isFalse();
    assertThat(value.get()).isEqualTo("renewed");
  }

  @Test
  void anOutageDoesNotLeaveTheProbeWithAnExpiredPair() throws IOException {
    install("current", good);
    install("former", expired);
    BrokerTls tls = towardsBrokers();

    assertThat(tls.identityForProbe(1)).isNotNull().isSameAs(tls.identityForProbe(0));
  }
}
