package io.recordcache.testkit;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.quota.ClientQuotaAlteration;
import org.apache.kafka.common.quota.ClientQuotaEntity;
import org.apache.kafka.common.quota.ClientQuotaFilter;

/** A new client id that may fetch 500 kB a second, and a neighbour that uses a quarter of that. */
public final class SharedQuota implements AutoCloseable {
  /** The size that the batches of the neighbour's partition must have. */
  public static final int BATCH_BYTES = 12_500;

  private static final double BYTES_PER_SECOND = 500_000;
  private static final long BATCH_INTERVAL_MS = 100;

  private final Map<String, Object> config;
  private final TopicPartition partition;
  private final KafkaConsumer<byte[], byte[]> neighbour;
  private final long endOffset;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(task -> new Thread(task, "testkit-neighbour"));
  private final Future<?> reading;

  /** Returns once the neighbour is reading the partition, which it does over and over. */
  public SharedQuota(KafkaCluster cluster, TopicPartition partition) {
    this.partition = partition;
    config = cluster.clientConfig();
    config.put("client.id", limitedClientId(cluster.admin()));
    Map<String, Object> settings = clientConfig();
    settings.put("max.partition.fetch.bytes", 1);
    neighbour = cluster.consumer(settings);
    neighbour.assign(List.of(partition));
    neighbour.seek(partition, 0);
    endOffset = neighbour.endOffsets(List.of(partition)).getOrDefault(partition, 0L);
    Wait.until("the neighbour reads", this::readBatch);
    reading =
        timer.scheduleAtFixedRate(this::readBatch, 0, BATCH_INTERVAL_MS, TimeUnit.MILLISECONDS);
  }

  private static String limitedClientId(Admin admin) {
    String id = Topics.uniqueName("limited");
    ClientQuotaEntity entity = new ClientQuotaEntity(Map.of(ClientQuotaEntity.CLIENT_ID, id));
    var rate = new ClientQuotaAlteration.Op("consumer_byte_rate", BYTES_PER_SECOND);
    Wait.result(
        admin.alterClientQuotas(List.of(new ClientQuotaAlteration(entity, List.of(rate)))).all());
    Wait.until(
        id + " has its quota",
        () ->
            Wait.result(admin.describeClientQuotas(ClientQuotaFilter.all()).entities())
                .containsKey(entity));
    return id;
  }

  private boolean readBatch() {
    if (neighbour.position(partition) == endOffset) {
      neighbour.seek(partition, 0);
    }
    return !neighbour.poll(Duration.ofMillis(BATCH_INTERVAL_MS)).isEmpty();
  }

  /** The settings of a client that shares the quota, in a mutable map. */
  public Map<String, Object> clientConfig() {
    return new HashMap<>(config);
  }

  /** Stops the neighbour, and throws if that had failed. */
  @Override
  public void close() {
    try {
      if (reading.isDone()) {
        Wait.result(reading);
      }
    } finally {
      reading.cancel(false);
      Future<?> closed = timer.submit(() -> neighbour.close());
      timer.shutdown();
      Wait.result(closed);
    }
  }
}
