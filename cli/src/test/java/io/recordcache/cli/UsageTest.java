package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What the command does before it needs a broker. */
class UsageTest {
  private static final String SERDES = "org.apache.kafka.common.serialization.";

  @TempDir Path home;
  private Shell shell;

  @BeforeEach
  void logIn() {
    shell = new Shell(home);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "get", "read", "warm", "ls", "verify", "purge"})
  void helpHasExamples(String command) {
    Outcome help = shell.run(command + " --help");

    List<String> lines = help.lines();
    assertThat(lines.get(lines.indexOf("Examples:") + 1)).startsWith("  recordcache " + command);
    assertThat(help.text()).doesNotContain("%%", "%n");
    assertThat(help.err).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "'' | Missing command",
        "fetch | 'fetch'",
        "read | --topic",
        "read -t t | no broker is named",
        "read -t t --rev | --rev",
        "read -t t -o yesterday | 'yesterday' is not an offset",
        "read -t t -o 1 -o 2 | one start",
        "read -t t -o 5 --to 4 | lies before",
        "read -t t -o s@5 -o e@4 | lies before",
        "read -t t --follow --reverse | --follow never ends",
        "read -t t --follow -o e@5 | --follow never ends",
        "read -t t --follow --offline | --offline and -e forbid",
        "read -t t --last 5 -o end | give one",
        "read -t t --folow | did you mean --follow?",
        "read -t t -k a! --key-encoding base64 | 'a!' is not Base64",
        "read -t t -p -1 | '-1' is not a whole number",
        "read -t t -c many | 'many' is not a whole number",
        "read -t t -f %x | -f has '%x'",
        "read -t t -f %s -J | contradict",
        "read -t t --max-size big | 'big' is not a size",
        "read -t t -b 127.0.0.1:1 --max-size 10 | the least is 32K",
        "read -t t -F no-such.conf | no-such.conf: no such file",
        "read -t t -X password | -X takes key=value",
        "read -t t -X sasl.username=u | security.protocol PLAINTEXT does not log in",
        "read -t t -X sasl.password=p\uFFFDss | locale",
        "read -t t --offline | nothing is cached in",
        "raed -t t | Unknown command: 'raed'; did you mean read?",
        "list | did you mean ls?",
        "read -t t --ofline | did you mean --offline?",
        "read --topci=t | '--topci'; did you mean --topic?",
        "read -t t -stats | did you mean --stats?",
        "read -t t -o begining | did you mean beginning?",
        "read -t t -o s@-15x | '15x' is not a length of time",
        "read t | Unexpected argument: 't'",
        "-b 127.0.0.1:1 -t t | comes first",
        "-L -b 127.0.0.1:1 | -L is a flag of kcat's that recordcache lacks",
        "read -t t -s avro | recordcache serve",
        "read -svalue=i | -s is a flag of kcat's",
        "read -t t -K \\x | -K has '\\x'",
        "read -t t -J --payload-encoding bas64 | did you mean base64?",
        "read -t t --payload-encoding base64 | needs -J",
        "read -t t --compacted-max-age 5 | '5' is not a length of time",
        "read -t , -b 127.0.0.1:1 | -t is empty",
        "read -t t -X https.ca.location=ca.pem | https.ca.location cannot be honoured",
        "get -t t -k abc --key-encoding hex | 'abc' is not hex",
        "read -t t --header trace | 'trace' is not NAME=VALUE",
        "read -t t --value-deserializer my.Avro | no class my.Avro; put its jar in the plugins",
        "read -t t --key-deserializer java.lang.String | is not a org.apache.kafka",
        "get -t t -k a --key-serializer " + SERDES + "LongSerializer | 'a' is not the Long",
        "get -t t -k a --key-serializer " + SERDES + "BytesSerializer | --key-encoding hex",
        "get -t t -k 00 --key-serializer my.Avro --key-encoding hex | contradict",
        "read -t t --key-deserializer "
            + SERDES
            + "StringDeserializer -X deserializer.encoding=x | encoding x",
        "read -t t --no-disk --offline | --no-disk uses no directory",
        "read -t t --cluster a | --cluster needs --offline",
        "read -t t --since 15m | '15m' is not a time, which is milliseconds or like -15m",
        "read -t t --since 5 --until 4 | lies before",
        "read -t t --since 5 -o e@9 | cannot go with a time in -o",
        "read -t t --until now --follow | --follow never ends",
        "read -t t --latest --since 5 | --latest reads whole topics",
        "warm -t t --no-disk | --no-disk forbids",
        "-C -t | Missing required parameter",
        "read -t t -f --offline | Expected parameter for option '--format'",
        "get -t t -k a -p 0 | searches the whole topic",
        "get -t t -k a! --key-encoding base64 | 'a!' is not Base64",
        "read -t t --latest --follow | --latest reads whole topics",
        "read -t t --latest -k a | use get -k",
        "read -t t --latest -p 0 | --latest reads whole topics",
        "get -t a -t b | get takes one topic",
        "get -t t -o e@5 | use read",
        "warm -t t --offline | --offline forbids",
        "purge -p 0 | -p needs -t",
        "verify --dir no-such-folder | no such directory"
      })
  void aMistakeIsOneLineAndCreatesNothing(String line, String cause) {
    shell.run(line).failsWith(cause);

    assertThat(home).isEmptyDirectory();
  }

  @ParameterizedTest
  @ValueSource(strings = {"ls", "verify", "purge"})
  void lookingAtNoCacheCreatesNone(String command) {
    for (Outcome outcome : List.of(shell.run(command), shell.run(command + " --dir {}", home))) {
      assertThat(outcome.lines()).isEmpty();
      assertThat(outcome.err).contains("nothing is cached in");
    }
    assertThat(home).isEmptyDirectory();
  }

  @ParameterizedTest
  @ValueSource(strings = {"required username=\"u\" password=\"a\"SECRET\";", "SECRET;"})
  void aMalformedLoginIsNotQuoted(String options) {
    Outcome outcome =
        shell.run(
            "read -t t -b 127.0.0.1:1 -X security.protocol=sasl_plaintext -X sasl.jaas.config={}",
            "org.apache.kafka.common.security.plain.PlainLoginModule " + options);

    outcome.failsWith("sasl.jaas.config must have the form");
    assertThat(outcome.err).doesNotContain("SECRET");
  }

  @ParameterizedTest
  @EnabledOnOs({OS.LINUX, OS.MAC})
  @CsvSource(
      delimiter = '|',
      value = {
        "-F {} | security.protocol is 'piped'",
        "-X security.protocol=ssl -X ssl.ca.location={} | holds no certificate"
      })
  void aFileMayBeAPipe(String options, String complaint) throws Exception {
    Path pipe = home.resolve("pipe");
    shell.finish(shell.program("mkfifo {}", pipe)).exits(0);
    Process writer = shell.program("sh -c {} {}", "echo security.protocol=piped >$0", pipe).start();
    try {
      shell.run("read -t t " + options, pipe).failsWith(complaint);
    } finally {
      writer.destroyForcibly();
    }
  }

  @Test
  void aFileIsNoDirectory() throws IOException {
    Path file = shell.file("mine");

    Outcome outcome = shell.run("read -t t -b 127.0.0.1:1 --dir {}", file);

    outcome.failsWith(file.toString(), "not a directory");
    assertThat(outcome.err).doesNotContain("Exception");
    assertThat(file).hasContent("mine");
  }

  @Test
  void theDirectoryFollowsTheXdgSpecification() throws IOException {
    shell.environment.put("XDG_CACHE_HOME", home.resolve("xdg").toString());
    assertThat(shell.run("ls -J").json().get("directory").asText())
        .isEqualTo(home.resolve("xdg/recordcache").toString());

    shell.environment.put("XDG_CACHE_HOME", "relative");
    assertThat(shell.run("ls -J").json().get("directory").asText())
        .isEqualTo(shell.cacheDirectory().toString());
  }

  @Test
  void aMissingPluginSaysWhereItsJarGoes() {
    String sasl =
        "read -t t -b 127.0.0.1:1 -X security.protocol=sasl_ssl -X sasl.mechanism=OWN -X ";

    shell
        .run(sasl + "sasl.client.callback.handler.class=my.Handler")
        .failsWith("my.Handler", "plugins");
    shell
        .run(sasl + "sasl.jaas.config={}", "my.Module required;")
        .failsWith("my.Module", "plugins");
  }

  @Test
  void completionKnowsTheCommandsAndTheirFlags() {
    assertThat(shell.run("completion").exits(0).text())
        .contains(
            "_picocli_recordcache_read",
            "--compacted-max-age",
            "--header",
            "--since",
            "--until",
            "--cluster",
            "--no-disk")
        .contains("--key-serializer", "--key-deserializer", "--value-deserializer");
  }
}
