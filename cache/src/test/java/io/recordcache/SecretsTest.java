package io.recordcache;

import static io.recordcache.testkit.Security.ALICE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Access;
import io.recordcache.testkit.Certificates;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Security;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclOperation;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Uses good and bad credentials in a JVM that logs everything, Kafka's client included, and prints
 * every object and exception that it is given.
 */
class SecretsTest {
  private static final String WRONG = "wrongsecret41";
  private static final String PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule";

  @TempDir static Path directory;
  private static final List<String> secrets = new ArrayList<>();
  private static String topic;
  private static String output;

  @BeforeAll
  static void useEveryKindOfCredential() throws IOException, InterruptedException {
    KafkaCluster kafka = KafkaCluster.sharedSecured();
    Security security = kafka.security();
    TopicPartition partition = kafka.topics().createPartition();
    topic = partition.topic();
    kafka.records().write(partition, "value", 3);
    security.grant(ALICE, topic, AclOperation.READ);
    Certificates.Identity identity = security.certificates().identity(ALICE);
    String key = Files.readString(identity.key());
    String password = security.password(ALICE);
    secrets.addAll(List.of(password, WRONG));
    secrets.add(Base64.getEncoder().encodeToString(password.getBytes(ISO_8859_1)));
    key.lines().filter(line -> line.length() == 64).skip(1).forEach(secrets::add);

    Map<String, Object> plain = security.clientConfig(Access.PLAIN, ALICE);
    Map<String, Object> tls = security.clientConfig(Access.MUTUAL_TLS, ALICE);
    tls.remove("ssl.keystore.location");
    tls.put("ssl.keystore.certificate.chain", Files.readString(identity.certificate()));
    tls.put("ssl.keystore.key", key);
    String login = PLAIN + " required username=alice ";
    save("plain", plain);
    save("scram", security.clientConfig(Access.SCRAM_SHA_256_OVER_TLS, ALICE));
    save("key", tls);
    save("wrong-password", plain, "sasl.jaas.config", Security.jaasConfig("PLAIN", ALICE, WRONG));
    save("wrong-key-password", tls, "ssl.key.password", WRONG);
    save("cut-off-key", tls, "ssl.keystore.key", key.substring(0, key.length() / 2));
    save("unknown-setting", plain, "sasl.password", WRONG);
    save("invalid-setting", plain, "request.timeout.ms", "soon");
    save("jaas-unterminated", plain, "sasl.jaas.config", login + "password=" + WRONG);
    save("jaas-unquoted", plain, "sasl.jaas.config", login + "password=my " + WRONG + ";");
    save("jaas-stray-quote", plain, "sasl.jaas.config", login + "password=\"a\"" + WRONG + "\";");
    save("jaas-password-alone", plain, "sasl.jaas.config", "alice " + WRONG + ";");

    output =
        ForkedJvm.run(
            List.of("-Dorg.slf4j.simpleLogger.defaultLogLevel=trace"),
            Talkative.class,
            directory.toString(),
            topic);
  }

  @Test
  void noLogLineMessageOrStringHoldsASecret() {
    assertThat(output.lines().filter(line -> line.startsWith("outcome ")))
        .containsExactlyInAnyOrder(
            "outcome plain: read",
            "outcome scram: read",
            "outcome key: read",
            "outcome unknown-setting: read",
            "outcome wrong-password: failed",
            "outcome wrong-key-password: failed",
            "outcome cut-off-key: failed",
            "outcome invalid-setting: failed",
            "outcome jaas-unterminated: failed",
            "outcome jaas-unquoted: failed",
            "outcome jaas-stray-quote: failed",
            "outcome jaas-password-alone: failed");
    assertThat(output).contains(" TRACE org.apache.kafka", "SaslAuthenticationException");

    assertThat(output.lines().filter(SecretsTest::holdsASecret)).isEmpty();
  }

  @Test
  void noStoredFileHoldsASecret() throws IOException {
    List<Path> files = list(directory.resolve("storages"));
    assertThat(files).anyMatch(file -> file.toString().endsWith(".segment"));

    for (Path file : files) {
      assertThat(holdsASecret(Files.readString(file, ISO_8859_1))).as("%s", file).isFalse();
    }
  }

  private static boolean holdsASecret(String text) {
    return secrets.stream().anyMatch(text::contains);
  }

  private static void save(String name, Map<String, Object> base, String setting, String value)
      throws IOException {
    Map<String, Object> config = new HashMap<>(base);
    config.put(setting, value);
    save(name, config);
  }

  private static void save(String name, Map<String, Object> config) throws IOException {
    Properties properties = new Properties();
    config.forEach((setting, value) -> properties.setProperty(setting, value.toString()));
    Path configs = Files.createDirectories(directory.resolve("configs"));
    try (OutputStream out = Files.newOutputStream(configs.resolve(name))) {
      properties.store(out, null);
    }
  }

  private static List<Path> list(Path root) throws IOException {
    try (Stream<Path> paths = Files.walk(root)) {
      return paths.filter(Files::isRegularFile).toList();
    }
  }

  /** Reads a topic with each saved configuration. */
  static final class Talkative {
    private Talkative() {}

    public static void main(String[] args) throws IOException {
      Path root = Path.of(args[0]);
      for (Path file : list(root.resolve("configs"))) {
        Properties config = new Properties();
        try (InputStream in = Files.newInputStream(file)) {
          config.load(in);
        }
        Path storage = root.resolve("storages").resolve(file.getFileName());
        String outcome = "read";
        try {
          read(config, storage, new TopicPartition(args[1], 0));
        } catch (KafkaException e) {
          e.printStackTrace(System.out);
          outcome = "failed";
        }
        System.out.println("\noutcome " + file.getFileName() + ": " + outcome);
      }
    }

    private static void read(Properties config, Path directory, TopicPartition partition) {
      try (RecordStorage storage = RecordStorage.onDisk(directory, 64 << 20)) {
        RecordCacheBuilder builder = RecordCache.builder(config).storage(storage);
        try (RecordCache cache = builder.build()) {
          try (RecordReader reader = cache.read(partition)) {
            FetchResult fetched = cache.fetch(FetchQuery.builder().add(partition, 0).build());
            System.out.println(
                List.of(
                    builder,
                    cache,
                    cache.warm(partition, 0, 3),
                    cache.get(partition, 1).orElseThrow(),
                    reader,
                    fetched,
                    fetched.partition(partition),
                    cache.stats(),
                    storage));
          }
        }
      }
    }
  }
}
