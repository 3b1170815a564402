package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.Access;
import io.recordcache.testkit.Certificates;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Security;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Properties;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Settings files of both kinds against a broker that demands TLS or SASL. */
class SecuredBrokerIT {
  private static final String USER = "reader";
  private static final String PASSWORD = "p\\n\"a s;s#\\";

  private static KafkaCluster cluster;
  private static Security security;
  private static String topic;

  @TempDir Path home;
  private Shell shell;

  @BeforeAll
  static void startBroker() {
    cluster = KafkaCluster.builder().secured().user(USER, PASSWORD).start();
    security = cluster.security();
    TopicPartition partition = cluster.topics().createPartition();
    topic = partition.topic();
    cluster.records().write(partition, "v", 2);
    security.grant(USER, topic, AclOperation.READ);
    security.grant(Security.ANONYMOUS, topic, AclOperation.READ);
  }

  @AfterAll
  static void stopBroker() {
    cluster.close();
  }

  @BeforeEach
  void logIn() {
    shell = new Shell(home);
  }

  @ParameterizedTest
  @EnumSource
  void aKcatFileConnects(Access access) throws IOException {
    assertReads(shell.run("read -t {} -F {}", topic, kcatFile(access)));
  }

  @Test
  void theJarLogsInOverTls() throws Exception {
    assertReads(shell.runJar("read -t {} -F {}", topic, kcatFile(Access.SCRAM_SHA_512_OVER_TLS)));
  }

  @Test
  @Tag("slow")
  void warmBesideServeReadsOnlyWhatItsOwnLoginMay() throws Exception {
    try (ProxyProcess proxy =
        ProxyProcess.builder(security.bootstrapServers(Access.SCRAM_SHA_256)).start()) {
      String warm = "warm -t {} -F {} --dir {}";
      Path login = kcatFile(Access.SCRAM_SHA_256);
      assertThat(shell.runJar(warm, topic, login, proxy.directory()).exits(0).err)
          .contains("2 offsets");

      // Knowing the topic is not enough, though it is warm now.
      security.grant(Security.BOB, topic, AclOperation.DESCRIBE);
      String asBob = warm + " -X sasl.username=bob -X sasl.password={}";
      shell
          .run(asBob, topic, login, proxy.directory(), security.password(Security.BOB))
          .failsWith(topic);
      shell.run(asBob, topic, login, proxy.directory(), "wrong").failsWith("Authentication");
      assertThat(proxy.output()).doesNotContain(PASSWORD);
    }
  }

  @Test
  void theJarPresentsACertificate() throws Exception {
    assertReads(shell.runJar("read -t {} -F {}", topic, kcatFile(Access.MUTUAL_TLS)));
  }

  @Test
  void theJarReportsAWrongPasswordInOneLine() throws Exception {
    Outcome outcome =
        shell.runJar("read -t {} -F {} -X sasl.password=guess", topic, kcatFile(Access.PLAIN));

    outcome.failsWith("Authentication failed");
    assertThat(outcome.err).doesNotContain("guess");
  }

  @Test
  void aJavaFileConnects() throws IOException {
    Properties settings = new Properties();
    settings.putAll(security.clientConfig(Access.PLAIN_OVER_TLS, USER));
    Path file = shell.file("");
    try (OutputStream out = Files.newOutputStream(file)) {
      settings.store(out, null);
    }

    assertReads(shell.run("read -t {} -F {}", topic, file));
  }

  @Test
  void aMistypedMechanismInAJavaFileIsNamed() throws IOException {
    Path file =
        shell.file(
            """
            bootstrap.servers=%s
            security.protocol=SASL_PLAINTEXT
            sasl.mechanism=SCRAM-SHA512
            sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\
                username="u" password="p";
            """
                .formatted(security.bootstrapServers(Access.PLAIN)));

    shell.run("read -t {} -F {}", topic, file).failsWith("'SCRAM-SHA512'", "SCRAM-SHA-512");
  }

  @Test
  void noneDropsTheHostNameCheckButNotTheCertificateCheck() throws IOException {
    String byName =
        "read -t {} -F {} -b "
            + security.bootstrapServers(Access.TLS).replace("127.0.0.1", "localhost");
    String unchecked = byName + " -X ssl.endpoint.identification.algorithm=none";
    Path file = kcatFile(Access.TLS);
    Path stranger = new Certificates(Files.createDirectory(home.resolve("other"))).authority();

    shell.run(byName, topic, file).failsWith("SSL handshake failed", "localhost");
    assertReads(shell.run(unchecked, topic, file));
    shell.run(unchecked + " -X ssl.ca.location={}", topic, file, stranger).failsWith("PKIX");
  }

  @Test
  void whatOneUserCachedIsNotServedToAnotherWhoMayNotRead() throws IOException {
    Path file = kcatFile(Access.PLAIN);
    assertReads(shell.run("read -t {} -F {}", topic, file));

    shell
        .run(
            "get -t {} -p 0 -o 0 -F {} -X sasl.username=bob -X sasl.password={}",
            topic,
            file,
            security.password(Security.BOB))
        .failsWith("authorized", topic);
  }

  @Test
  void warmAsksNothingOfAUserWhoMayNotReadTheTopicsSettings() throws IOException {
    Path file = kcatFile(Access.PLAIN);

    assertThat(shell.run("warm -t {} -F {}", topic, file).exits(0).err)
        .hasLineCount(1)
        .contains("2 offsets of " + topic + " are cached");
    assertThat(shell.run("ls").lines().get(1)).endsWith(" 0-1");
  }

  private static void assertReads(Outcome outcome) {
    assertThat(outcome.lines()).containsExactly("v-0", "v-1");
    assertThat(outcome.err).isEmpty();
  }

  private Path kcatFile(Access access) throws IOException {
    StringBuilder text = new StringBuilder();
    text.append("metadata.broker.list=" + security.bootstrapServers(access) + "\n");
    text.append("security.protocol=" + access.protocol().toLowerCase(Locale.ROOT) + "\n");
    if (access.usesTls()) {
      text.append("ssl.ca.location=" + security.certificates().authority() + "\n");
    }
    if (access == Access.MUTUAL_TLS) {
      Certificates.Identity identity = security.certificates().identity(USER);
      text.append("ssl.certificate.location=" + identity.certificate() + "\n");
      text.append("ssl.key.location=" + identity.key() + "\nssl.key.password=needless\n");
    }
    if (access.mechanism() != null) {
      text.append("sasl.mechanisms=" + access.mechanism() + "\n");
      text.append("sasl.username=" + USER + "\nsasl.password=" + PASSWORD + "\n");
    }
    return shell.file(text.toString());
  }
}
