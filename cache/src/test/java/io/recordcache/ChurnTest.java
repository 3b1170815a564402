package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Topics;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.Test;
import org.junit.platform.commons.support.ReflectionSupport;

/** Topics that come and go leave nothing behind, in a JVM of its own whose heap is measured. */
class ChurnTest extends OnSharedBroker {
  private static final boolean SOAK = Boolean.getBoolean("recordcache.soak");
  private static final int PARTITIONS = SOAK ? 50 : 4;

  /** Topics that exist at one time. */
  private static final int WAVE = 5;

  @Test
  void deletedTopicsAreForgottenAndTheHeapStaysLevel() throws Exception {
    System.out.print(
        ForkedJvm.run(
            List.of(
                "-XX:+UseSerialGC",
                "-Drecordcache.soak=" + SOAK,
                "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"),
            Churn.class,
            kafka.bootstrapServers()));
  }

  static final class Churn {
    public static void main(String[] args) throws Exception {
      Map<String, Object> config = Map.of("bootstrap.servers", args[0]);
      RecordStorage storage = RecordStorage.inMemory(64 << 20);
      try (Admin admin = Admin.create(config);
          RecordCache cache =
              RecordCache.builder(config)
                  .storage(storage)
                  .maxStaleness(Duration.ofSeconds(1))
                  .build()) {
        int first = SOAK ? 1000 : WAVE * PARTITIONS;
        churn(first, config, admin, cache);
        awaitForgotten(cache, storage);
        if (SOAK) {
          long before = liveBytes();
          churn(9 * first, config, admin, cache);
          awaitForgotten(cache, storage);
          long after = liveBytes();
          System.out.printf(
              "Live heap: %d bytes after 1,000 partitions, %d after 10,000%n", before, after);
          assertThat(after).isLessThan(before + before / 10);
        }
      }
    }

    private static void churn(
        int partitions, Map<String, Object> config, Admin admin, RecordCache cache)
        throws Exception {
      for (int done = 0; done < partitions; done += WAVE * PARTITIONS) {
        List<String> topics =
            Stream.generate(() -> Topics.uniqueName("churn")).limit(WAVE).toList();
        admin
            .createTopics(
                topics.stream().map(name -> new NewTopic(name, PARTITIONS, (short) 1)).toList())
            .all()
            .get();
        List<RecordAddress> addresses = new ArrayList<>();
        // A producer remembers every topic for minutes.
        try (var producer =
            new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
          for (String topic : topics) {
            for (int number = 0; number < PARTITIONS; number++) {
              TopicPartition partition = new TopicPartition(topic, number);
              var unused = producer.send(Records.of(partition, null, "value"));
              addresses.add(new RecordAddress(partition, 0));
            }
          }
        }
        assertThat(cache.getAll(addresses)).hasSameSizeAs(addresses);

        admin.deleteTopics(topics).all().get();
      }
    }

    private static void awaitForgotten(RecordCache cache, RecordStorage storage) throws Exception {
      Catalog catalog =
          ((FetchCache)
                  ReflectionSupport.tryToReadFieldValue(
                          DefaultRecordCache.class.getDeclaredField("fetchCache"), cache)
                      .get())
              .catalog();
      List<PartitionKey> last = storage.partitions();
      assertThat(last).isNotEmpty();
      eventually().until(() -> storage.partitions().isEmpty());
      eventually().until(() -> last.stream().allMatch(key -> catalog.find(key) == null));
    }

    /** The least of several counts, since leases and routes follow their partitions by a tick. */
    private static long liveBytes() throws InterruptedException {
      long least = Long.MAX_VALUE;
      for (int count = 0; count < 5; count++) {
        Thread.sleep(200);
        System.gc();
        least =
            Math.min(least, Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory());
      }
      return least;
    }
  }
}
