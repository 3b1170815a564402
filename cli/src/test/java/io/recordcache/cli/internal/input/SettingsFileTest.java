package io.recordcache.cli.internal.input;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class SettingsFileTest {
  private static final String KCAT =
      """
      metadata.broker.list=a:9093,b:9093
      sasl.password=pä\\n=ss #"w\\u12:rd\\
      ssl.ca.location=C:\\temp\\new ca.pem
      sasl.username=DOMAIN\\reader
      """;

  private static final String JAVA =
      """
      bootstrap.servers=a\\:9093,\\
          b\\:9093
      sasl.jaas.config=PlainLoginModule required \\
          username="r\\u00e4" \\
          password="ä\\\\\\\\b";
      ssl.truststore.location=C:\\\\temp\\\\new.jks
      """;

  private final List<String> warnings = new ArrayList<>();
  @TempDir Path folder;

  @ParameterizedTest
  @EnumSource
  void backslashesInAKcatFileAreLiteral(Saved saved) throws IOException {
    assertThat(read(saved.bytes(KCAT)))
        .isEqualTo(
            Map.of(
                "metadata.broker.list", "a:9093,b:9093",
                "sasl.password", "pä\\n=ss #\"w\\u12:rd\\",
                "ssl.ca.location", "C:\\temp\\new ca.pem",
                "sasl.username", "DOMAIN\\reader"));
  }

  @ParameterizedTest
  @EnumSource
  void aJavaFileHasEscapesAndContinuedLines(Saved saved) throws IOException {
    assertThat(read(saved.bytes(JAVA)))
        .isEqualTo(
            Map.of(
                "bootstrap.servers", "a:9093,b:9093",
                "sasl.jaas.config",
                    "PlainLoginModule required username=\"rä\" password=\"ä\\\\b\";",
                "ssl.truststore.location", "C:\\temp\\new.jks"));
  }

  @Test
  void readsWhatJavaWrites() throws IOException {
    Properties written = new Properties();
    written.setProperty("ssl.truststore.password", " \\a=b:c#d!e\tf\n密🔑\\");
    written.setProperty("ssl.endpoint.identification.algorithm", "");
    Path file = folder.resolve("client.properties");
    try (OutputStream out = Files.newOutputStream(file)) {
      written.store(out, "a comment\\");
    }

    assertThat(SettingsFile.read(file, warnings::add).settings()).isEqualTo(written);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "client.id=a=b",
        "client.id = a=b",
        "\tclient.id\t=\ta=b\u00a0",
        "client.id: a=b",
        "client.id a=b",
        "! comment\\\nclient.id=a=b",
        "client.id=first\n\n\nclient.id=a=b"
      })
  void keyAndValueMayBePartedAnyUsualWay(String text) throws IOException {
    assertThat(read(text)).isEqualTo(Map.of("client.id", "a=b"));
  }

  @Test
  void quotesAndTrailingCommentsGoWhereTheyCannotBeMeant() throws IOException {
    assertThat(read("bootstrap.servers=\"a:1\"  # staging\nsecurity.protocol='ssl'"))
        .isEqualTo(Map.of("bootstrap.servers", "a:1", "security.protocol", "ssl"));
    assertThat(read("client.id=\"me\"\ncheck.crcs='true'\nssl.ca.location=\"/my ca.pem\""))
        .isEqualTo(
            Map.of("client.id", "me", "check.crcs", "true", "ssl.ca.location", "/my ca.pem"));
    assertThat(warnings).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(strings = {"\"SECRET\"", "SECRET # mine"})
  void quotesAndTrailingCommentsStayInAPasswordWithAWarning(String password) throws IOException {
    assertThat(read("sasl.password=" + password)).containsValue(password);
    assertThat(warnings).singleElement().asString().contains("line 1").doesNotContain("SECRET");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "sasl.password=SECRETä",
        "sasl.password=a # SECRETä",
        "ssl.truststore.password=a\\\n  SECRETä",
        "\u00a0ssl.truststore.password=SECRET"
      })
  void aSettingInLatin1IsRefused(String setting) {
    assertThatThrownBy(() -> read(("# für alle\n" + setting).getBytes(ISO_8859_1)))
        .hasMessageContainingAll("line 2", "not valid UTF-8")
        .hasMessageNotContaining("SECRET");
  }

  @Test
  void whatIsIgnoredMayBeLatin1() throws IOException {
    assertThat(read("// für alle\nclient.id=a # für mich".getBytes(ISO_8859_1)))
        .isEqualTo(Map.of("client.id", "a"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-16LE", "UTF-16BE"})
  void utf16WithoutAMarkIsRefused(Charset charset) {
    assertThatThrownBy(() -> read("# mine\nclient.id=a".getBytes(charset)))
        .hasMessageContainingAll("byte order mark", "UTF-8");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "security.protocol=ssl\n\nssl.key.password=SE\\tCRET",
        "security.protocol=ssl\n\nssl.key.password=SECRET\\\nclient.id=a",
        "sasl.username=u\nssl.truststore.type=PEM\nssl.key.password=SE\\\\CRET"
      })
  void saysWhereTheReadingsDifferIfTheKeysDoNotTell(String text) {
    assertThatThrownBy(() -> read(text))
        .hasMessageContainingAll("line 3", "ssl.key.password", "# syntax: kcat", "# syntax: java")
        .hasMessageNotContaining("CRET");
  }

  @Test
  void aCommentSettlesTheSyntax() throws IOException {
    assertThat(read("# syntax: kcat\nssl.key.password=a\\tb")).containsValue("a\\tb");
    assertThat(read("ssl.key.password=a\\tb\n#Syntax: Java")).containsValue("a\tb");
  }

  @Test
  void aFileThatOnlyOneSyntaxCanReadIsReadThatWay() throws IOException {
    assertThat(read("bootstrap.servers=a:1,\\\n  b:2")).containsValue("a:1,b:2");
    assertThat(read("ssl.keystore.location=C:\\users\\k.p12")).containsValue("C:\\users\\k.p12");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "client.id=a\nSECRET",
        "client.id=a\nSECRET.with.dots",
        "client.id=a\nthe SECRET settings",
        "client.id=a\n=SECRET",
        "client.id=a\n// SECRET=1",
        "client.id=a\n[SECRET]"
      })
  void aLineThatIsNoSettingStopsAKcatFileButNotAJavaFile(String text) throws IOException {
    assertThatThrownBy(() -> read(text + "\nsasl.username=u"))
        .hasMessageContaining("settings, line 2: ")
        .hasMessageNotContaining("SECRET");

    assertThat(read(text)).isEqualTo(Map.of("client.id", "a"));
    assertThat(warnings)
        .singleElement()
        .asString()
        .contains("settings, line 2: ")
        .doesNotContain("SECRET");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"client.id=a\nssl.truststore.password=SECRET\\u12", "client.id=a\nSECRET\0"})
  void namesABadLineWithoutQuotingIt(String text) {
    assertThatThrownBy(() -> read(text))
        .hasMessageContaining("settings, line 2: ")
        .hasMessageNotContaining("SECRET");
  }

  @Test
  void aJavaKeyAloneHasTheEmptyValue() throws IOException {
    assertThat(read("ssl.endpoint.identification.algorithm"))
        .isEqualTo(Map.of("ssl.endpoint.identification.algorithm", ""));
  }

  @Test
  void kcatDropsBackslashesBeforeAColonOrAnEqualsSign() throws IOException {
    assertThat(read("sasl.password=a\\=b\\:c\\\\:d\\e\nsasl.username\\=u"))
        .isEqualTo(Map.of("sasl.password", "a=b:c:d\\e", "sasl.username", "u"));
  }

  private Map<String, String> read(String text) throws IOException {
    return read(text.getBytes(UTF_8));
  }

  private Map<String, String> read(byte[] bytes) throws IOException {
    return SettingsFile.read(Files.write(folder.resolve("settings"), bytes), warnings::add)
        .settings();
  }
}
