package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Seeds;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

class GetIT extends BrokerFixture {
  @Test
  void printsTheValueAndANewlineInTheOrderAsked() {
    Outcome outcome = run(SMALL, "get -p 1 -o 7 -o 2,7").exits(0);

    assertThat(outcome.text()).isEqualTo("1.7\n1.2\n1.7\n");
    assertThat(outcome.err).isEmpty();
  }

  @Test
  void takesEveryKindOfPosition() {
    assertThat(run(SMALL, "get -p 0 -o beginning -o -1 -o s@{}", EPOCH_MS + 2001).lines())
        .containsExactly("0.0", "0.9", "0.3");
  }

  @Test
  void anAbsentRecordIsExit1AndTheOthersArePrinted() {
    Outcome outcome = run(SMALL, "get -p 0 -o 3,10,-11,4").exits(1);

    assertThat(outcome.text()).isEqualTo("0.3\n0.4\n");
    assertThat(outcome.err).hasLineCount(2).contains(SMALL + "-0 has no record at offset 10");
  }

  @Test
  void readsPartitionsAndOffsetsFromStandardInput() {
    shell.type("\uFEFFpartition,offset\r\n1,3\r\n\r\n0,9\r\n1,0");

    assertThat(run(SMALL, "get -f {}", "%p@%o %k\\n").lines())
        .containsExactly("1@3 k3", "0@9 k9", "1@0 k0");
  }

  @Test
  void aLongListKeepsItsOrder() {
    Random random = new Random(Seeds.forTest(getClass()));
    List<String> lines = new ArrayList<>();
    for (int i = 0; i < 1000; i++) {
      lines.add(random.nextInt(3) + " " + random.nextInt(1000));
    }
    shell.type(String.join("\n", lines));

    assertThat(run(LARGE, "get -f {}", "%p %o\\n").lines()).isEqualTo(lines);
  }

  @Test
  void countStopsTheList() {
    shell.type("5\n6\n7\nnever read");

    assertThat(run(SMALL, "get -p 0 -c 2").lines()).containsExactly("0.5", "0.6");
  }

  @Test
  void aBadLineIsAnErrorAfterTheRecordsBeforeIt() {
    shell.type("0 1\n2 1\n0 3\n");

    Outcome outcome = run(SMALL, "get").exits(2);

    assertThat(outcome.text()).isEqualTo("0.1\n");
    assertThat(outcome.err).hasLineCount(1).contains("line 2", "has no partition 2");
  }

  @Test
  void needsThePartitionOnlyIfThereAreSeveral() {
    var single = CLUSTER.topics().createPartition();
    CLUSTER.records().write(single, "v", 1);

    assertThat(run(single.topic(), "get -o 0").lines()).containsExactly("v-0");
    run(SMALL, "get -o 0").failsWith("has 2 partitions; name one with -p");
  }

  @Test
  void theSecondLookupIsAHitFromDisk() {
    Outcome cold = run(LARGE, "get -p 0 -o 500 --stats").exits(0);
    RELAY.resetCounters();
    Outcome warm = run(LARGE, "get -p 0 -o 500 --stats").exits(0);

    assertThat(warm.out).hasSize(VALUE_BYTES + 1).isEqualTo(cold.out);
    assertThat(cold.stat("misses")).isPositive();
    assertThat(warm.stat("hits")).isPositive();
    assertThat(warm.stat("misses")).isZero();
    assertThat(RELAY.traffic().recordBytes()).isZero();
  }

  @Test
  void theEndsOfALogAreItsFirstAndLastRecords() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    abortOneAndCommitOne(partition);

    assertThat(run(partition.topic(), "get -o -1 -o beginning -o s@0").lines())
        .containsExactly("committed", "committed", "committed");
    assertThat(run(partition.topic(), "get -o -1 --offline").lines()).containsExactly("committed");
    assertThat(run(partition.topic(), "get -o -3,end,3").exits(1).out).isEmpty();
    assertThat(run(partition.topic(), "read -o -1").lines()).isEmpty();
  }

  @Test
  void theBeginningOfACompactedLogIsItsFirstRecord() {
    TopicPartition partition =
        CLUSTER.topics().createPartition(Map.of("cleanup.policy", "compact"));
    CLUSTER
        .records()
        .write(
            Map.of(),
            List.of(Records.of(partition, "k", "erased"), Records.of(partition, "k", "kept")));
    CLUSTER.topics().compact(partition);

    assertThat(run(partition.topic(), "get -o beginning").lines()).containsExactly("kept");
  }

  @Test
  void base64GivesTextAndBytesOneForm() throws IOException {
    JsonNode values = run(SMALL, "get -p 0 -o 1 -J --payload-encoding base64").json();
    JsonNode keys = run(SMALL, "get -p 0 -o 1 -J --key-encoding base64").json();

    assertThat(values.toString())
        .endsWith("\"key\":\"k1\",\"payload\":\"MC4x\",\"payload_encoding\":\"base64\"}");
    assertThat(keys.toString())
        .endsWith("\"key\":\"azE=\",\"key_encoding\":\"base64\",\"payload\":\"0.1\"}");
  }
}
