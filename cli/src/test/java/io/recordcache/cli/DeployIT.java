package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.recordcache.testkit.Certificates;
import io.recordcache.testkit.ProxyProcess;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/**
 * The files of {@code deploy}, as far as they can be checked without a container engine or systemd.
 * Their own command lines run on loopback, from the archive that has its own runtime, with no
 * {@code java} on the path.
 */
@EnabledOnOs(OS.LINUX)
@Tag("slow")
class DeployIT extends BrokerFixture {
  private static final Path DEPLOY = Path.of("../deploy").toAbsolutePath();
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  @TempDir static Path opt;
  private static Path root;

  /** It is never started, and only has ports that are free. */
  private final ProxyProcess ports = ProxyProcess.builder(RELAY.bootstrapServers()).build();

  private Process serve;

  @BeforeAll
  static void install() throws Exception {
    Shell shell = new Shell(opt);
    shell.environment.put("JAVA_HOME", System.getProperty("java.home"));
    String plain = System.getProperty("recordcache.archive");
    String bundled =
        shell.finish(shell.program("{} {}", DEPLOY.resolve("add-runtime"), plain)).lines().get(0);
    root = Files.createDirectory(opt.resolve("recordcache"));
    shell.finish(shell.program("tar -xzf {} --strip-components 1 -C {}", bundled, root)).exits(0);

    Path tools = Files.createDirectory(opt.resolve("tools"));
    for (String tool : List.of("dirname", "readlink", "ls", "cksum")) {
      Files.createSymbolicLink(tools.resolve(tool), find(tool));
    }
    Files.createSymbolicLink(tools.resolve("recordcache"), root.resolve("bin/recordcache"));
  }

  @BeforeEach
  void hideJava() {
    shell.environment.put("PATH", opt.resolve("tools").toString());
    shell.environment.put("JAVA_HOME", "");
  }

  @AfterEach
  void stop() {
    if (serve != null) {
      serve.destroyForcibly();
    }
    ports.close();
  }

  @Test
  void theContainersCommandServesAReplayAndPassesItsProbes() throws Exception {
    String dockerfile = read("Dockerfile");
    String manifest = read("kubernetes.yaml");
    for (String variable : all("(?m)^ENV (.*)", dockerfile)) {
      String[] parts = local(variable).split("=", 2);
      shell.environment.put(parts[0], parts[1].replace("\"", ""));
    }
    List<String> healthCheck = words(all("(?m)^HEALTHCHECK .* CMD (.*)", dockerfile).get(0));
    assertThat(shell.finish(program(healthCheck)).status).isNotZero();

    List<String> command = words(all("(?m)^ENTRYPOINT (.*)", dockerfile).get(0));
    command.set(0, opt.resolve("tools").resolve(command.get(0)).toString());
    all("(?m)^ +- (--.*)", manifest).forEach(argument -> command.add(local(argument)));
    start(command);

    shell.finish(program(healthCheck)).exits(0);
    assertThat(all("path: (/\\w+)", manifest))
        .contains("/health", "/ready")
        .allSatisfy(path -> await().atMost(PATIENCE).until(() -> ports.get(path).status() == 200));
    assertReplayIsServed("");
    String launcher = opt.resolve("tools/recordcache").toString();
    assertThat(shell.finish(program(List.of(launcher, "purge"))).exits(0).err)
        .contains("forgot 3 partitions");
    assertStopsCleanly();
  }

  @Test
  void theUnitsCommandServesAReplayOverTlsAndExportsEverySeriesThatIsNamed() throws Exception {
    String unit = read("recordcache.service");
    for (String variable : all("(?m)^Environment=(.*)", unit)) {
      shell.environment.put(variable.split("=", 2)[0], variable.split("=", 2)[1]);
    }
    Certificates certificates = new Certificates(Files.createDirectory(home.resolve("tls")));
    Certificates.Identity identity = certificates.identity("proxy", "EC");
    Files.writeString(
        home.resolve("serve.conf"),
        local("brokers=kafka:9092\nlisten=0.0.0.0:19092\nmetrics=0.0.0.0:9404\n")
            + "tls-cert=%s\ntls-key=%s\ntopics=%s\n"
                .formatted(identity.certificate(), identity.key(), LARGE));
    start(List.of(local(all("(?m)^ExecStart=(.*)", unit).get(0)).split(" ", -1)));
    String tls = "-X security.protocol=ssl -X ssl.ca.location=" + certificates.authority();
    assertReplayIsServed(tls);
    // A topic that is not cached, so that there is a bypass to export.
    shell.run("read -t {} --no-disk -b {} " + tls, SMALL, ports.bootstrapServers()).exits(0);

    String exported = ports.get("/metrics").text();
    List<String> expressions = panelExpressions();
    expressions.addAll(all("(?s)expr: (.*?)\n +(?:for|labels):", read("alerts.yaml")));
    assertThat(expressions).hasSizeGreaterThan(20);
    for (String expression : expressions) {
      for (String series : all("\\b((?:recordcache|jvm)_\\w+)", expression)) {
        assertThat(exported).as(expression).containsPattern("(?m)^" + series + "[{ ]");
        for (String labels : all("by \\((.*?)\\)", expression)) {
          assertThat(all("(\\w+)", labels.replace("instance", "")))
              .as(expression)
              .allMatch(
                  label ->
                      !all("(?m)^(" + series + ")\\{(?:.*,)?" + label + "=", exported).isEmpty());
        }
      }
    }
    assertStopsCleanly();
  }

  @Test
  void systemdAcceptsTheUnit() throws Exception {
    Path analyze = find("systemd-analyze");
    Path unit = home.resolve("recordcache.service");
    Files.writeString(unit, local(read("recordcache.service")));
    assertThat(shell.finish(shell.program("{} verify {}", analyze, unit)).exits(0).err)
        .doesNotContain("recordcache");
  }

  @Test
  void promtoolAcceptsTheAlertsAndThePanelsExpressions() throws Exception {
    Path promtool = find("promtool");
    List<Map<String, String>> rules =
        panelExpressions().stream()
            .map(each -> Map.of("record", "panel", "expr", each.replace("$__rate_interval", "1m")))
            .toList();
    Path panels = home.resolve("panels.json");
    JSON.writeValue(
        panels.toFile(), Map.of("groups", List.of(Map.of("name", "panels", "rules", rules))));

    String check = "{} check rules --lint=none {} {}";
    shell.finish(shell.program(check, promtool, DEPLOY.resolve("alerts.yaml"), panels)).exits(0);
  }

  private void start(List<String> command) throws IOException {
    Path log = shell.file("");
    serve = program(command).redirectError(log.toFile()).start();
    await()
        .atMost(PATIENCE)
        .until(() -> !serve.isAlive() || Files.readString(log).contains("serving"));
    assertThat(log).content().contains("serving");
    assertThat(serve.info().command()).hasValue(root.resolve("runtime/bin/java").toString());
  }

  private void assertReplayIsServed(String settings) {
    String read = "read -t {} -f %o\\n --no-disk -b {} " + settings;
    assertThat(shell.run(read, LARGE, ports.bootstrapServers()).lines()).hasSize(3000);
    RELAY.resetCounters();
    assertThat(shell.run(read, LARGE, ports.bootstrapServers()).lines()).hasSize(3000);
    assertThat(RELAY.traffic().recordBytes()).isZero();
  }

  private void assertStopsCleanly() throws InterruptedException {
    serve.destroy();
    assertThat(Shell.waitFor(serve)).isZero();
  }

  /** With this test's paths, ports and broker in place of a deployment's. */
  private String local(String text) {
    return text.replace("/var/cache", home.toString())
        .replace("/etc/recordcache", home.toString())
        .replace("/opt/recordcache", root.toString())
        .replace("kafka:9092", RELAY.bootstrapServers())
        .replace("0.0.0.0:19092", ports.bootstrapServers())
        .replace("0.0.0.0:9404", ports.metricsAddress())
        .replace("$(POD_NAME).recordcache.$(POD_NAMESPACE).svc", "127.0.0.1");
  }

  private ProcessBuilder program(List<String> command) {
    return shell.program("").command(command);
  }

  private static List<String> panelExpressions() throws IOException {
    return JSON.readTree(read("dashboard.json")).findValuesAsText("expr");
  }

  private static List<String> words(String jsonArray) throws IOException {
    return new ArrayList<>(List.of(JSON.readValue(jsonArray, String[].class)));
  }

  private static String read(String name) throws IOException {
    return Files.readString(DEPLOY.resolve(name));
  }

  /** The first group of each match. */
  private static List<String> all(String regex, String text) {
    return Pattern.compile(regex).matcher(text).results().map(match -> match.group(1)).toList();
  }

  /** Skips the test if the program is not installed. */
  private static Path find(String program) {
    List<Path> found =
        Stream.of(System.getenv("PATH").split(File.pathSeparator, -1))
            .map(folder -> Path.of(folder, program))
            .filter(Files::isExecutable)
            .toList();
    assumeTrue(!found.isEmpty(), program + " is not installed");
    return found.get(0);
  }
}
