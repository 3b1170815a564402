package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.proxy.internal.brokers.BrokerFile;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.brokers.KnownBroker;
import io.recordcache.testkit.ProxyProcess;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/**
 * A directory that {@code serve --max-size 1M} of release 0.2.0 filled for a read_committed
 * consumer. Then that release's {@code warm --compacted-max-age 6h} added partition 1 of {@code
 * compacted}. The text file holds what a {@code KafkaConsumer} read from the broker. The fixture is
 * never regenerated or edited.
 */
class StoredProxyIT extends BrokerFixture {
  private static final Path FIXTURE = Path.of("../cache/src/test/fixtures/release-0.2.0-proxy");

  @Test
  void everyRecordOutlastsAnotherRunOfTheProxy() throws Exception {
    try (ProxyProcess proxy = ProxyProcess.builder(RELAY.bootstrapServers()).build()) {
      Path directory = copyTo(proxy.directory());
      assertWhole(directory);

      proxy.start();
      assertThat(proxy.terminate().get(1, TimeUnit.MINUTES)).isZero();
      assertWhole(directory);
    }
  }

  @Test
  void theLimitIsRemembered() throws IOException {
    copyTo(shell.cacheDirectory());
    assertThat(run(LARGE, "warm").exits(1).err).contains("--max-size");
  }

  @Test
  void theBrokersAreRemembered() throws IOException {
    HostPort broker = new HostPort("127.0.0.1", 16227);
    assertThat(new BrokerFile(copyTo(shell.cacheDirectory()), List.of(broker)).read())
        .isEqualTo(Map.of(0, new KnownBroker(broker, 0)));
  }

  private void assertWhole(Path directory) throws IOException {
    assertThat(shell.run("verify --dir {}", directory).lines()).isEmpty();
    StringBuilder text = new StringBuilder();
    for (String what : List.of("compacted", "plain -p 0", "transactions -p 0")) {
      String line = "read --offline -Z --dir {} -f {} -t " + what;
      text.append(shell.run(line, directory, "%t-%p %o %T %k %s\\n").exits(0).text());
    }
    assertThat(text).hasToString(Files.readString(FIXTURE.resolve("read_committed.txt")));
  }

  private static Path copyTo(Path directory) throws IOException {
    Files.createDirectories(directory);
    for (File file : FIXTURE.resolve("directory").toFile().listFiles()) {
      Files.copy(file.toPath(), directory.resolve(file.getName()));
    }
    return directory;
  }
}
