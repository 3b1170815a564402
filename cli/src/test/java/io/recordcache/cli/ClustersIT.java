package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordCache;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** Which cluster {@code --offline} reads. */
class ClustersIT extends BrokerFixture {
  @Test
  void anAddressThatWasNeverUsedIsAnErrorThatNamesTheClusterHeld() throws IOException {
    run(SMALL, "get -k k1").exits(0);
    String id = shell.run("ls -J").json().findValue("cluster_id").asText();
    String held = id + " (" + RELAY.bootstrapServers() + ")";
    assertThat(shell.run("ls").err).contains(held);

    for (String command : List.of("get -p 1 -o 1", "get -k k1", "read -p 1 -o 1 -c 1")) {
      String line = command + " --offline -t " + SMALL + " -b " + CLUSTER.bootstrapServers();
      shell.run(line).failsWith(CLUSTER.bootstrapServers(), held, "--cluster");
      assertThat(shell.run(line + " --cluster={}", id).lines()).containsExactly("1.1");
    }
    run(SMALL, "read --offline --cluster other").failsWith("from cluster other", held);
  }

  @Test
  void ofClustersAtOneAddressTheNewestIsReadUnlessAnotherIsChosen() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    String topic = partition.topic();
    CLUSTER.records().write(partition, "old", 1);
    warmAsCluster("gone", partition, new TopicPartition(SMALL, 0));
    CLUSTER.topics().recreate(topic);
    CLUSTER.records().write(partition, "new", 1);
    run(topic, "warm").exits(0);

    assertThat(run(topic, "read --offline").lines()).containsExactly("new-0");
    assertThat(shell.run("read --offline -t {}", topic).lines()).containsExactly("new-0");
    assertThat(run(topic, "read --offline --cluster gone").lines()).containsExactly("old-0");
    run(SMALL, "read --offline -p 0").failsWith("Nothing of " + SMALL, "--cluster", "gone");

    List<String> table = shell.run("ls --cluster gone").lines();
    assertThat(table.get(0)).endsWith(" CLUSTER");
    assertThat(table.subList(1, table.size())).hasSize(2).allMatch(row -> row.endsWith(" gone"));
    shell.run("purge --cluster gone").exits(0);
    assertThat(shell.run("ls").lines()).hasSize(2);
    assertThat(run(topic, "read --offline").lines()).containsExactly("new-0");
  }

  @Test
  void anAddressMeansTheClusterLastReadThroughItWhateverWasReadSince() {
    TopicPartition partition = CLUSTER.topics().createPartition();
    String topic = partition.topic();
    String direct = " -b " + CLUSTER.bootstrapServers();
    CLUSTER.records().write(partition, "old", 1);
    run(topic, "warm").exits(0);
    CLUSTER.records().write(partition, "more", 1);
    shell.run("warm -t " + topic + direct).exits(0);

    assertThat(run(topic, "read --offline").lines()).hasSize(2);

    // The relay's address now leads to another cluster, as a forwarded port may.
    run(SMALL, "warm").exits(0);
    warmAsCluster("other", new TopicPartition(SMALL, 0));
    CLUSTER.records().write(partition, "last", 1);
    shell.run("warm -t " + topic + direct).exits(0);

    run(topic, "read --offline").failsWith("Nothing of " + topic + " is cached from cluster other");
    assertThat(shell.run("read --offline -t " + topic + direct).lines()).hasSize(3);
  }

  /** Stores the broker's partitions under another cluster id, which spares starting a broker. */
  private void warmAsCluster(String id, TopicPartition... partitions) {
    RecordStorage disk = RecordStorage.onDisk(shell.cacheDirectory(), 1 << 30);
    Object renaming =
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {RecordStorage.class},
            (proxy, method, arguments) -> {
              if (arguments != null && arguments[0] instanceof PartitionKey key) {
                arguments[0] = new PartitionKey(id, key.topic(), key.topicId(), key.partition());
              }
              return method.invoke(disk, arguments);
            });
    try (RecordCache cache =
        RecordCache.builder(RELAY.clientConfig()).storage((RecordStorage) renaming).build()) {
      List.of(partitions).forEach(partition -> cache.warm(partition, 0, Long.MAX_VALUE));
    }
  }
}
