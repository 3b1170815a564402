package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Where {@code serve} takes its options from. Each run ends in an error that shows a value. */
class ServeOptionsTest {
  @TempDir Path home;

  @Test
  void aFlagWinsOverTheEnvironmentAndThatOverTheFile() throws IOException {
    Shell shell = new Shell(home);
    Path file = shell.file("brokers=127.0.0.1:1\nlisten=from-file\n");
    shell.environment.put("RECORDCACHE_OPTIONS_FILE", file.toString());
    shell.environment.put("RECORDCACHE_LISTEN", "");
    shell.run("serve").failsWith("'from-file'", "--listen is from " + file + ", line 2");
    shell.environment.put("RECORDCACHE_LISTEN", "from-variable");
    shell.run("serve").failsWith("'from-variable'", "--listen is from $RECORDCACHE_LISTEN");
    Outcome outcome = shell.run("serve --listen from-flag");
    outcome.failsWith("'from-flag'");
    assertThat(outcome.err).doesNotContain("is from");
  }

  @Test
  void clientSettingsFromAllSourcesAddUp() throws IOException {
    Shell shell = new Shell(home);
    Path file = shell.file("X=security.protocol=plaintext\nX=ssl.keystore.location=me.p12\n");
    shell.environment.put("RECORDCACHE_X", "bootstrap.servers=127.0.0.1:1");
    shell
        .run("serve --options-file {} -X security.protocol=ssl", file)
        .failsWith("--share-identity");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void aFileIsReadAsEditorsSaveIt(String charset) throws IOException {
    String text =
        "\uFEFF# the proxy\r\n\r\n --brokers = \"127.0.0.1:1\" \r\nallow-plaintext\r\nmetrics=wrong  # why";
    Path file = Files.writeString(home.resolve("options"), text, Charset.forName(charset));
    new Shell(home)
        .run("serve --options-file {}", file)
        .failsWith("--metrics: 'wrong' is", "line 5");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "max-sise=1G | max-sise is no option for this file; did you mean max-size?",
        "max-size=lots | '--max-size'",
        "max-size= | max-size has no value",
        "allow-plaintext=perhaps | '--allow-plaintext'",
        "log-format=xml | neither text nor json",
        "brokers=127.0.0.1:2 | brokers is also set at",
        "options-file=other | options-file is no option for this file",
        "ssl.key.password=SECRET | X=ssl.key.password=VALUE",
        "X=sasl.password=SECRET | clients log in for themselves",
        "X=SECRET | -X takes key=value",
        "SECRET | expected name=value"
      })
  void aWrongLineIsNamedAndNoSecretIsShown(String line, String cause) throws IOException {
    Shell shell = new Shell(home);
    Path file = shell.file("brokers=127.0.0.1:1\n" + line);
    Outcome outcome = shell.run("serve --options-file {}", file);
    outcome.failsWith(file + ", line 2", cause);
    assertThat(outcome.err).doesNotContain("SECRET");
  }

  @ParameterizedTest
  @CsvSource({
    "RECORDCACHE_MAX_SISE, SECRET, did you mean max-size?",
    "RECORDCACHE_MAX_SIZE, lots, --max-size",
    "RECORDCACHE_MAX_CONNECTIONS, 0, 1 or more",
    "RECORDCACHE_OPTIONS_FILE, /no/such/file, No such file"
  })
  void aWrongVariableIsNamed(String name, String value, String cause) {
    Shell shell = new Shell(home);
    shell.environment.put(name, value);
    Outcome outcome = shell.run("serve -b 127.0.0.1:1");
    outcome.failsWith("$" + name, cause);
    assertThat(outcome.err).doesNotContain("SECRET");
  }

  @Test
  void theVariablesOfTheLauncherAndOfAKubernetesServiceAreNoOptions() {
    Shell shell = new Shell(home);
    for (String name :
        List.of("CDS", "SERVICE_HOST", "SERVICE_PORT_KAFKA", "METRICS_PORT_9404_TCP_ADDR")) {
      shell.environment.put("RECORDCACHE_" + name, "set");
    }
    shell.environment.put("RECORDCACHE_PORT", "tcp://127.0.0.1:19092");
    shell.environment.put("RECORDCACHE_METRICS_PORT", "tcp://127.0.0.1:9404");

    shell.run("serve").failsWith("no broker is named");
  }

  @Test
  void aPortThatKubernetesHasNotSetIsAnUnknownOption() {
    Shell shell = new Shell(home);
    shell.environment.put("RECORDCACHE_METRICS_PORT", "9404");

    shell.run("serve").failsWith("$RECORDCACHE_METRICS_PORT", "is no option of serve");
  }

  @ParameterizedTest
  @ValueSource(strings = {"purge", "verify"})
  void otherCommandsInItsEnvironmentMeanItsDirectory(String command) throws IOException {
    Shell shell = new Shell(home);
    Path directory = Files.createDirectory(home.resolve("of-serve"));
    shell.environment.put("RECORDCACHE_DIR", directory.toString());

    assertThat(shell.run(command).err).contains("nothing is cached in " + directory);
    assertThat(shell.run(command + " --dir {}", home).err).doesNotContain("of-serve");
  }
}
