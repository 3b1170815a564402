package io.recordcache;

import static io.recordcache.OnSharedBroker.eventually;
import static io.recordcache.OnSharedBroker.inBackground;
import static io.recordcache.OnSharedBroker.resultOf;
import static org.apache.kafka.common.IsolationLevel.READ_COMMITTED;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.Doors.Door;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Topics;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;
import org.junit.jupiter.api.Test;

/** Reads under a quota of which a neighbour uses a quarter. */
abstract class QuotaCases {
  /** The broker's quota window. One fetch is allowed this many seconds' worth. */
  static final int WINDOW_SECONDS = 2;

  private static final int BYTES_PER_SECOND = 500_000;
  private static final int RECORD_BYTES = 12_500;
  private static final int COUNT = 240;
  private static final int LARGE = 8 << 20;

  private final KafkaCluster kafka;

  QuotaCases(KafkaCluster kafka) {
    this.kafka = kafka;
  }

  /** Each door has a quota of its own, so that they can take their time side by side. */
  @Test
  void doorsThatAskForMoreThanTheQuotaLeavesStillReadEverything() throws Exception {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "v".repeat(RECORD_BYTES), COUNT);
    Doors doors = new Doors(kafka, partition, READ_COMMITTED);
    Map<Door, Future<List<RecordSnapshot>>> reads = new EnumMap<>(Door.class);
    for (Door door : List.of(Door.READ, Door.READ_BACKWARD, Door.FETCH, Door.CONSUMER)) {
      Map<String, Object> client = limitedClient();
      reads.put(
          door,
          inBackground(
              () -> {
                try (Neighbour neighbour = new Neighbour(client, partition);
                    RecordCache cache = RecordCache.builder(client).build()) {
                  neighbour.awaitReading();
                  return switch (door) {
                    case FETCH -> fetchAll(cache, partition);
                    case CONSUMER -> consumeAll(cache, client, partition);
                    default -> doors.read(cache, door, 0, COUNT);
                  };
                }
              }));
    }
    reads.forEach(
        (door, read) -> assertThat(resultOf(read)).as("%s", door).isEqualTo(doors.expected()));
  }

  private static List<RecordSnapshot> fetchAll(RecordCache cache, TopicPartition partition) {
    List<RecordSnapshot> records = new ArrayList<>();
    while (records.size() < COUNT) {
      FetchQuery query =
          FetchQuery.builder().add(partition, records.size()).maxPartitionBytes(LARGE).build();
      records.addAll(Caches.drain(cache.fetch(query).partition(partition).reader()));
    }
    return records;
  }

  private List<RecordSnapshot> consumeAll(
      RecordCache cache, Map<String, Object> client, TopicPartition partition) {
    Map<String, Object> settings = new HashMap<>(client);
    settings.put("max.partition.fetch.bytes", LARGE);
    try (KafkaConsumer<byte[], byte[]> consumer = cache.attach(kafka.consumer(settings))) {
      return Polls.upTo(Polls.at(consumer, partition, 0), COUNT);
    }
  }

  /** The settings of a new client id that has the quota. */
  private Map<String, Object> limitedClient() throws Exception {
    String id = Topics.uniqueName("limited");
    ClientQuotaEntity entity = new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, id));
    var rate = new ClientQuotaAlteration.Op("consumer_byte_rate", (double) BYTES_PER_SECOND);
    Admin admin = kafka.admin();
    admin.alterClientQuotas(List.of(new ClientQuotaAlteration(entity, List.of(rate)))).all().get();
    eventually()
        .until(
            () ->
                admin
                    .describeClientQuotas(ClientQuotaFilter.all())
                    .entities()
                    .get()
                    .containsKey(entity));
    Map<String, Object> config = kafka.clientConfig();
    config.put("client.id", id);
    return config;
  }

  /** Downloads one record after another under the same client id, at a quarter of the quota. */
  private static final class Neighbour implements AutoCloseable {
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    private final RecordCache uncached;
    private final Future<?> reading;

    Neighbour(Map<String, Object> client, TopicPartition partition) {
      uncached = RecordCache.builder(client).topics(Pattern.compile("none")).build();
      reading =
          timer.scheduleWithFixedDelay(
              () -> uncached.get(partition, 0),
              0,
              4_000L * RECORD_BYTES / BYTES_PER_SECOND,
              TimeUnit.MILLISECONDS);
    }

    void awaitReading() {
      eventually().until(() -> uncached.stats().bytesFromBrokers() > 3 * RECORD_BYTES);
    }

    @Override
    public void close() {
      try (uncached) {
        assertThat(reading).as("the neighbour's reads").isNotDone();
      } finally {
        timer.shutdownNow();
      }
    }
  }
}
