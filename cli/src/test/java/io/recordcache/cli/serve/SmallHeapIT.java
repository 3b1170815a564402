package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.recordcache.testkit.ProxyProcess;
import io.recordcache.testkit.Seeds;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Whatever clients ask for, a proxy with a small heap serves them all, from the broker and from
 * disk.
 */
@Tag("slow")
class SmallHeapIT extends Served {
  private static final int DRAWS =
      Integer.getInteger("recordcache.draws", Boolean.getBoolean("recordcache.soak") ? 40 : 2);
  private static final int TOPIC_BYTES = 30_000_000;

  private final Random random = new Random(Seeds.forTest(getClass()));

  @Test
  void clientsOfVeryLargeBatchesTakeTurns() throws Exception {
    serves(256, 20_000_000, 1, new Replayers(topicOn(0, 4)), 10);
  }

  @Test
  void noMixOfBatchesPartitionsLimitsAndClientsExhaustsIt() throws Exception {
    for (int draw = 0; draw < DRAWS; draw++) {
      int batchBytes = pick(4000, 16_000, 300_000, 1_000_000, 3_000_000, 8_000_000);
      int partitions = Math.min(pick(1, 3, 30, 100), TOPIC_BYTES / batchBytes);
      Replayers replayers =
          new Replayers(
              topicOn(0, partitions),
              pick(64 << 10, 1 << 20, 16 << 20, 100 << 20),
              pick(1 << 20, 50 << 20, 500 << 20));
      serves(96, batchBytes, TOPIC_BYTES / batchBytes / partitions, replayers, pick(2, 10, 30));
    }
  }

  private void serves(int heapMib, int batchBytes, int batches, Replayers replayers, int clients)
      throws Exception {
    Replayers.fill(replayers.partitions(), batchBytes, batches);
    String subject =
        "%d clients, %d partitions of %d batches of %d bytes, limits %d and %d"
            .formatted(
                clients,
                replayers.partitions().size(),
                batches,
                batchBytes,
                replayers.partitionMaxBytes(),
                replayers.maxBytes());
    try (ProxyProcess proxy =
        ProxyProcess.builder(CLUSTER.bootstrapServers())
            .jvmOptions(
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-Xmx" + heapMib + "m",
                "-XX:+ExitOnOutOfMemoryError")
            .build()) {
      for (String state : List.of("cold", "on disk")) {
        proxy.start();
        Throwable failure = catchThrowable(() -> replayers.run(proxy, clients, batches));
        assertThat(proxy.output())
            .as("%s, %s", subject, state)
            .doesNotContain("OutOfMemory", "Closed the connection");
        assertThat(failure).as("%s, %s", subject, state).isNull();
        assertThat(proxy.terminate().get()).isZero();
      }
    }
    CLUSTER.topics().delete(replayers.partitions().get(0).topic());
  }

  private int pick(int... choices) {
    return choices[random.nextInt(choices.length)];
  }
}
