package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The distribution archive, unpacked outside the checkout and run through a link. */
@DisabledOnOs(OS.WINDOWS)
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
@Tag("slow")
class ArchiveIT extends BrokerFixture {
  @TempDir static Path elsewhere;
  private static Path root;
  private Path launcher = elsewhere.resolve("link");

  @BeforeAll
  static void install() throws Exception {
    root = unpack("with a space");
    Files.createSymbolicLink(elsewhere.resolve("link"), Path.of("with a space/bin/recordcache"));
  }

  private static Path unpack(String name) throws Exception {
    Path folder = Files.createDirectory(elsewhere.resolve(name));
    Shell shell = new Shell(elsewhere);
    String archive = System.getProperty("recordcache.archive");
    shell.finish(shell.program("tar -xzf {} --strip-components 1 -C {}", archive, folder)).exits(0);
    return folder;
  }

  @BeforeEach
  void chooseJava() {
    shell.environment.put("JAVA_HOME", System.getProperty("java.home"));
  }

  @Test
  void theFirstGetMakesTheArchiveOfClassesThatTheNextUses() throws Exception {
    // Java 17 archives no class of a jar whose path has a space.
    launcher = unpack("plain").resolve("bin/recordcache");
    Outcome first = launch(on(SMALL, "get -p 1 -o 4 -f {}"), "* %s\\n");
    assertThat(first.lines()).containsExactly("* 1.4");
    assertThat(first.err).isEmpty();
    try (Stream<Path> files = Files.list(home.resolve(".cache/recordcache-launcher"))) {
      assertThat(files.map(Path::toString))
          .hasSize(2)
          .allMatch(name -> name.matches(".*jsa(.tried)?"));
    }

    Path loaded = home.resolve("loaded");
    shell.environment.put("JAVA_OPTS", "-Xmx128m -Xlog:class+load:file=" + loaded);
    shell.type("0 2\n0 77\n");
    assertThat(launch(on(SMALL, "get")).exits(1).text()).isEqualTo("0.2\n");
    assertThat(Files.readAllLines(loaded))
        .filteredOn(line -> line.contains(Main.class.getName() + " "))
        .singleElement()
        .asString()
        .endsWith("source: shared objects file");
  }

  @Test
  void serveAnswersAClientAndEndsCleanlyOnASignal() throws Exception {
    Path log = shell.file("");
    // It is never started, and only keeps its ports free.
    try (ProxyProcess ports = ProxyProcess.builder(RELAY.bootstrapServers()).build()) {
      String address = ports.bootstrapServers();
      Process serve =
          launcher("serve -b {} --listen {}", RELAY.bootstrapServers(), address)
              .redirectError(log.toFile())
              .start();
      try {
        await()
            .atMost(Duration.ofMinutes(2))
            .until(() -> !serve.isAlive() || Files.readString(log).contains("serving"));
        assertThat(log).content().contains("serving");
        String read = "read -t {} -p 1 -b {} --dir {}";
        assertThat(shell.run(read, SMALL, address, home.resolve("client")).lines()).hasSize(10);

        serve.destroy();
        assertThat(Shell.waitFor(serve)).isZero();
      } finally {
        serve.destroyForcibly();
      }
    }
    assertThat(shell.run("ls").lines().get(1)).startsWith(SMALL);
  }

  @Test
  void aJarInPluginsIsOnTheClassPath() throws Exception {
    Path source =
        Files.writeString(
            home.resolve("Vault.java"),
            """
            import org.apache.kafka.common.config.provider.FileConfigProvider;

            public class Vault extends FileConfigProvider {}
            """);
    Path jar = root.resolve("plugins/vault.jar");
    tool("javac", "-proc:none", "-cp", root.resolve("lib/recordcache.jar"), source);
    tool("jar", "cf", jar, "-C", home, "Vault.class");
    Path secrets = shell.file("brokers=" + RELAY.bootstrapServers());
    Path settings =
        shell.file(
            "config.providers=v\nconfig.providers.v.class=Vault\nbootstrap.servers=${v:%s:brokers}"
                .formatted(secrets));
    shell.environment.put("RECORDCACHE_CDS", "off");

    assertThat(launch("get -t {} -p 0 -o 3 -F {}", SMALL, settings).lines()).containsExactly("0.3");
    assertThat(home.resolve(".cache/recordcache-launcher")).doesNotExist();
  }

  @ParameterizedTest
  @CsvSource({
    "get -t t -o 1, true",
    "get -t t --offset=1, true",
    "read -t t -c 10, true",
    "read -t t --last=50, true",
    "read -t t -o -10, true",
    "-C -t t -o -10 -e, true",
    "-Cqe -t t -o -10, true",
    "-C -t t -c 10, true",
    "-C -t t -o -10, false",
    "ls, true",
    "serve --help, true",
    "get -t t, false",
    "get -t t -k a, false",
    "read -t t, false",
    "read -t t -o 5, false",
    "read -t t -c 10 --header a=b, false",
    "-C -t t -c 0, false",
    "read -t t -o -15m, false",
    "read -t t -c 1000000, false",
    "read -t t --last 5 --follow, false",
    "warm -t t -c 10, false",
    "serve -b b, false"
  })
  void onlyShortRunsDoWithoutTheOptimizingCompiler(String line, boolean isShort) throws Exception {
    Path java = Files.createDirectories(home.resolve("jdk/bin")).resolve("java");
    Files.writeString(java, "#!/bin/sh\necho \"$@\"\n").toFile().setExecutable(true);
    shell.environment.put("JAVA_HOME", home.resolve("jdk").toString());

    String arguments = launch(line).exits(0).text();

    assertThat(arguments).endsWith(" " + line + "\n");
    assertThat(arguments.contains("-XX:TieredStopAtLevel=1")).isEqualTo(isShort);
  }

  @Test
  void withNoDiskNoArchiveOfClassesIsMade() throws Exception {
    assertThat(launch(on(SMALL, "get -p 1 -o 4 --no-disk")).lines()).containsExactly("1.4");
    assertThat(home.resolve(".cache")).doesNotExist();
  }

  @Test
  void aMissingJavaIsOneLine() throws Exception {
    shell.environment.put("JAVA_HOME", home.toString());
    launch("ls").failsWith("found no java in " + home);
  }

  @Test
  void bashCompletesAFlag() throws Exception {
    String script =
        "source \"$0\"; COMP_WORDS=(recordcache read --rev); COMP_CWORD=2;"
            + " COMP_LINE='recordcache read --rev'; _complete_recordcache; echo \"${COMPREPLY[@]}\"";
    Path completion = root.resolve("share/bash-completion/completions/recordcache");

    assertThat(shell.finish(shell.program("bash -c {} {}", script, completion)).lines())
        .containsExactly("--reverse");
  }

  private ProcessBuilder launcher(String line, Object... arguments) {
    return shell.program(launcher + " " + line, arguments).directory(home.toFile());
  }

  private Outcome launch(String line, Object... arguments) throws Exception {
    return shell.finish(launcher(line, arguments));
  }

  private static void tool(String name, Object... arguments) throws IOException {
    List<String> words = Stream.of(arguments).map(Object::toString).toList();
    ToolProvider tool =
        ToolProvider.findFirst(name).orElseThrow(() -> new IOException("no " + name));
    assertThat(tool.run(System.out, System.err, words.toArray(String[]::new))).isZero();
  }
}
