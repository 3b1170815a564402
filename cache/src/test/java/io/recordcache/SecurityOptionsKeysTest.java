package io.recordcache;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.interfaces.ECPrivateKey;
import java.security.interfaces.RSAPrivateKey;
import java.util.Arrays;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Keys and certificates as the installed OpenSSL writes them, loaded by Kafka's own code. */
class SecurityOptionsKeysTest {
  private static final String PASSWORD = "pä55\\\"word";

  @TempDir static Path folder;

  @BeforeAll
  static void createKeys() throws Exception {
    Files.writeString(folder.resolve("password"), PASSWORD);
    openssl("genpkey -algorithm RSA -pkeyopt rsa_keygen_bits:2048 -out rsa.key");
    openssl("genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out ec.key");
    openssl("genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out other.key");
    for (String name : new String[] {"rsa", "ec", "other"}) {
      openssl("req -x509 -key %1$s.key -subj /CN=%1$s -out %1$s.crt".formatted(name));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "rsa, pkey",
    "rsa, pkey -text",
    "rsa, pkey -traditional",
    "ec, pkey",
    "ec, pkey -traditional",
    "rsa, pkcs8 -topk8 -passout file:password",
    "rsa, pkcs8 -topk8 -v2 aes128 -v2prf hmacWithSHA1 -passout file:password",
    "ec, pkcs8 -topk8 -v2 aes192 -v2prf hmacWithSHA512 -passout file:password",
    "ec, pkey -aes256 -passout file:password",
    "ec, pkcs8 -topk8 -v2 des3 -passout file:password"
  })
  void kafkaLoadsTheSameKeyFromEveryForm(String name, String command) throws Exception {
    openssl(command + " -in " + name + ".key -out converted");

    // The password is needless for the plain forms.
    assertThat(secret(identity("converted", name + ".crt", PASSWORD)))
        .isEqualTo(secret(identity(name + ".key", name + ".crt", "")));
  }

  @Test
  void readsASec1KeyAfterItsParametersFromTheCertificatesFile() throws Exception {
    openssl("ecparam -name secp384r1 -genkey -out p384.key");
    openssl("req -x509 -key p384.key -subj /CN=p384 -out p384.crt");
    Files.writeString(folder.resolve("both.pem"), text("p384.crt") + text("p384.key"));

    assertThat(secret(identity("both.pem", "both.pem", "")))
        .isEqualTo(secret(identity("p384.key", "p384.crt", "")));
  }

  @Test
  void readsFilesAsEditorsSaveThemAndInlineText() throws Exception {
    Object expected = secret(identity("ec.key", "ec.crt", ""));
    Files.writeString(
        folder.resolve("saved.key"), "\uFEFF" + text("ec.key").replace("\n", " \r\n"));
    Files.writeString(folder.resolve("saved.crt"), text("ec.crt").strip(), UTF_16);

    assertThat(secret(identity("saved.key", "saved.crt", ""))).isEqualTo(expected);
    assertThat(
            secret(
                Map.of(
                    "ssl.key.pem", text("ec.key").replace("\n", "\\n"),
                    "ssl.certificate.pem", text("ec.crt"))))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({
    "pkey -in rsa.key -traditional -aes256 -passout file:password, traditional encryption",
    "pkcs8 -in ec.key -topk8 -scrypt -passout file:password, scrypt",
    "pkcs8 -in ec.key -topk8 -v1 PBE-SHA1-3DES -passout file:password, PKCS#12 scheme",
    "pkcs8 -in ec.key -topk8 -v2 camellia256 -passout file:password, other than AES-CBC",
    "pkey -in rsa.key -outform DER, is DER",
    "pkcs12 -export -inkey ec.key -in ec.crt -passout file:password, PKCS#12 key store",
    "genpkey -algorithm ed25519, Ed25519",
    "ec -in ec.key -param_enc explicit, explicit curve parameters",
    "pkey -in ec.key -pubout, only PUBLIC KEY",
    "x509 -in ec.crt, only CERTIFICATE",
    "pkey -in other.key, does not match the certificate of CN=ec",
    "pkey -in rsa.key, does not match the certificate of CN=ec"
  })
  void namesAKeyThatItCannotUse(String command, String message) throws Exception {
    openssl(command + " -out unusable");

    assertRefused(identity("unusable", "ec.crt", PASSWORD), "unusable", message);
  }

  @Test
  void saysWhetherThePasswordIsMissingOrWrong() throws Exception {
    openssl("pkcs8 -topk8 -iter 1 -in ec.key -passout file:password -out locked");

    assertRefused(identity("locked", "ec.crt", ""), "ssl.key.password is not set");
    // Enough of them that some leave valid padding.
    for (int i = 0; i < 1000; i++) {
      assertRefused(identity("locked", "ec.crt", "wrong" + i), "ssl.key.password is wrong");
    }
  }

  @Test
  void aKeyThatIsCutOffAnywhereIsAnError() throws Exception {
    openssl("pkey -in ec.key -traditional -out sec1");
    byte[] der = Base64.getMimeDecoder().decode(text("sec1").replaceAll("-----.*-----", ""));
    for (int length = 0; length < der.length; length++) {
      Files.writeString(
          folder.resolve("cut"),
          "-----BEGIN EC PRIVATE KEY-----\n%s\n-----END EC PRIVATE KEY-----\n"
              .formatted(Base64.getEncoder().encodeToString(Arrays.copyOf(der, length))));
      assertRefused(identity("cut", "ec.crt", ""), "damaged EC PRIVATE KEY");
    }
    Files.writeString(folder.resolve("cut"), text("sec1").substring(0, 100));
    assertRefused(identity("cut", "ec.crt", ""), "is cut off");
  }

  @Test
  void theClientsCertificateMustComeFirst() throws Exception {
    Files.writeString(folder.resolve("reversed.crt"), text("other.crt") + text("ec.crt"));

    assertRefused(identity("ec.key", "reversed.crt", ""), "own certificate first");
  }

  @Test
  void trustsEveryCertificateOfAFileOrAFolder(@TempDir Path authorities) throws Exception {
    Path bundle = authorities.resolve("bundle.pem");
    assertRefused(Map.of("ssl.ca.location", authorities), "folder without a certificate");
    Files.writeString(bundle, "# two roots\n" + text("rsa.crt") + text("ec.crt"));
    Files.writeString(authorities.resolve("1a2b3c4d.0"), text("ec.crt"));
    Files.writeString(authorities.resolve("ca.key"), text("ec.key"));
    Files.writeString(authorities.resolve("README"), "notes");
    Files.createDirectory(authorities.resolve("old"));
    openssl("x509 -in other.crt -outform DER -out other.der");
    Files.copy(folder.resolve("other.der"), authorities.resolve("other.der"));

    assertThat(load(Map.of("ssl.ca.location", bundle)).truststore().size()).isEqualTo(2);
    assertThat(load(Map.of("ssl.ca.location", authorities)).truststore().size()).isEqualTo(3);
    assertRefused(Map.of("ssl.ca.location", folder.resolve("ec.key")), "only PRIVATE KEY");
  }

  private static Map<String, Object> identity(String key, String certificate, String password) {
    return Map.of(
        "ssl.key.location", folder.resolve(key),
        "ssl.certificate.location", folder.resolve(certificate),
        "ssl.key.password", password);
  }

  private static void assertRefused(Map<String, Object> settings, String... message) {
    assertThatThrownBy(() -> load(settings))
        .isInstanceOf(ConfigException.class)
        .hasMessageContainingAll(message);
  }

  private static Object secret(Map<String, Object> settings) throws Exception {
    KeyStore store = load(settings).keystore();
    var key = store.getKey(store.aliases().nextElement(), null);
    return key instanceof RSAPrivateKey rsa
        ? rsa.getPrivateExponent()
        : ((ECPrivateKey) key).getS();
  }

  private static DefaultSslEngineFactory load(Map<String, Object> settings) {
    Map<String, Object> all = new HashMap<>(settings);
    all.put("security.protocol", "ssl");
    DefaultSslEngineFactory factory = new DefaultSslEngineFactory();
    factory.configure(new ConfigDef().withClientSslSupport().parse(SecurityOptions.translate(all)));
    return factory;
  }

  private static String text(String file) throws IOException {
    return Files.readString(folder.resolve(file));
  }

  private static void openssl(String arguments) throws Exception {
    Process process;
    try {
      process =
          new ProcessBuilder(("openssl " + arguments).split(" ", -1))
              .directory(folder.toFile())
              .redirectErrorStream(true)
              .start();
    } catch (IOException e) {
      abort("openssl is not installed");
      return;
    }
    process.getOutputStream().close();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as("openssl %s: %s", arguments, output).isZero();
  }
}
