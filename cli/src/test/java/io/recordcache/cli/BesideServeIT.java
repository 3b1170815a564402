package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.recordcache.testkit.ProxyProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** The directory of a running {@code serve}: managing it, and a disk that hangs under it. */
@Tag("slow")
class BesideServeIT extends BrokerFixture {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  /** Takes a lease on a file, under which Linux makes each open of it wait for 45 seconds. */
  private static final String HOLD_FILE =
      """
      import fcntl, signal, sys
      signal.signal(signal.SIGIO, signal.SIG_IGN)
      file = open(sys.argv[1])
      fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
      print("held", flush=True)
      sys.stdin.read()
      """;

  @Test
  void warmVerifyAndPurgeWorkBesideItAndAfterItIsKilled() throws Exception {
    TopicPartition secret = CLUSTER.topics().createPartition();
    CLUSTER.records().write(secret, "a-secret", 50);
    try (ProxyProcess proxy = ProxyProcess.builder(RELAY.bootstrapServers()).start()) {
      Path dir = proxy.directory();
      String topics = LARGE + "," + secret.topic();
      assertThat(shell.runJar(on(topics, "warm --dir {}"), dir).exits(0).err)
          .contains("3050 offsets");
      assertThat(downloadsToRead(proxy, topics, 3050)).isZero();
      await().atMost(PATIENCE).until(() -> holds(dir, "a-secret"));
      run("no-such-topic", "warm --dir {}", dir).failsWith("no-such-topic");

      assertThat(shell.runJar("purge -t {} --dir {}", secret.topic(), dir).exits(0).err)
          .contains("forgot 1 partition ");
      assertThat(holds(dir, "a-secret")).isFalse();
      assertThat(shell.runJar("verify --dir {}", dir).exits(0).err).contains("no damage");
      assertThat(downloadsToRead(proxy, LARGE, 3000)).isZero();
      assertThat(downloadsToRead(proxy, secret.topic(), 50)).isPositive();

      await().atMost(PATIENCE).until(() -> holds(dir, "a-secret"));
      proxy.kill();
      assertThat(dir.resolve("recordcache.socket")).exists();
      shell.run("purge -t {} --dir {}", secret.topic(), dir).exits(0);
      assertThat(holds(dir, "a-secret")).isFalse();
      assertThat(run(LARGE, "read --offline -f %o\\n --dir {}", dir).lines()).hasSize(3000);
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aHungDiskCostsMissesFailsTheHealthCheckAndLetsASignalEndIt() throws Exception {
    assumeTrue(Files.isExecutable(Path.of("/usr/bin/python3")), "python3 is not installed");
    try (ProxyProcess proxy = ProxyProcess.builder(RELAY.bootstrapServers()).build()) {
      run(LARGE, "warm --dir {}", proxy.directory()).exits(0);
      proxy.start();
      Path segment = proxy.directory().resolve("recordcache-000000000000000000.segment");
      Process holder = shell.program("/usr/bin/python3 -c {} {}", HOLD_FILE, segment).start();
      Process first = null;
      try {
        assertThat(holder.inputReader().readLine()).isEqualTo("held");
        first =
            shell
                .jar("read -t {} -c 1 -f %o --no-disk -b {}", LARGE, proxy.bootstrapServers())
                .start();

        await().atMost(PATIENCE).until(() -> proxy.get("/health").status() == 503);
        assertThat(proxy.output()).contains("hangs: load has not returned for 10 s");
        assertThat(downloadsToRead(proxy, LARGE + "," + SMALL, 3020)).isPositive();
        CompletableFuture<Integer> exit = proxy.terminate();
        first.destroyForcibly();
        assertThat(exit).succeedsWithin(Duration.ofSeconds(30)).isEqualTo(0);
      } finally {
        holder.destroyForcibly();
        if (first != null) {
          first.destroyForcibly();
        }
      }
    }
  }

  @Test
  void manyWarmsOfLargeBatchesTakeTurnsInASmallHeap() {
    List<String> topics = Stream.generate(() -> CLUSTER.topics().create(12)).limit(8).toList();
    for (String topic : topics) {
      List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
      for (int partition = 0; partition < 12; partition++) {
        records.add(new ProducerRecord<>(topic, partition, null, new byte[900_000]));
      }
      CLUSTER.records().write(Map.of(), records);
    }
    try (ProxyProcess proxy =
        ProxyProcess.builder(RELAY.bootstrapServers())
            .jvmOptions("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx64m")
            .start()) {
      List<CompletableFuture<Outcome>> warms =
          topics.stream()
              .map(
                  topic ->
                      CompletableFuture.supplyAsync(
                          () -> new Shell(home).run(on(topic, "warm --dir {}"), proxy.directory()),
                          task -> new Thread(task).start()))
              .toList();

      // With 1, a slow disk has not taken all that was downloaded.
      warms.forEach(warm -> assertThat(warm.join().status).as(warm.join().err).isIn(0, 1));
      assertThat(proxy.output()).doesNotContain("OutOfMemoryError");
    }
  }

  private long downloadsToRead(ProxyProcess proxy, String topics, int records) {
    RELAY.resetCounters();
    String read = "read -t {} -f %o\\n --no-disk -b {}";
    assertThat(shell.run(read, topics, proxy.bootstrapServers()).lines()).hasSize(records);
    return RELAY.traffic().recordBytes();
  }
}
