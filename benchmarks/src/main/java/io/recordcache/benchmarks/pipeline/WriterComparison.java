package io.recordcache.benchmarks.pipeline;

import io.recordcache.benchmarks.runner.Samples;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.pipeline.RecordWriter;
import io.recordcache.testkit.KafkaCluster;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Supplier;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;

/**
 * One thread writes to one partition, through a {@link KafkaProducer} and through a {@link
 * RecordWriter} with the same settings. Both keep the same number of records in flight, and wait
 * for every one. Their trials take turns, so that a broker which is still warming up favours
 * neither. Each has a topic that is deleted after it, or the growing log would have the kernel
 * write to disk during some trials and not others.
 */
public final class WriterComparison {
  private static final byte[] KEY = new byte[8];
  private static final int WARM_UPS = 12;
  private static final int MEASURED = 20;
  private static final int TRIAL_BYTES = 60_000_000;
  private static final int IN_FLIGHT_BYTES = 4_000_000;

  /** What a writer gives its producer, but for {@code max.block.ms}: a bare producer must wait. */
  private static final Map<String, Object> WRITERS_SETTINGS =
      Map.of(
          "acks",
          "all",
          "enable.idempotence",
          true,
          "linger.ms",
          5,
          "max.in.flight.requests.per.connection",
          5,
          "max.request.size",
          16 << 20,
          "buffer.memory",
          96 << 20,
          "delivery.timeout.ms",
          10_000,
          "request.timeout.ms",
          4_997);

  private WriterComparison() {}

  public static Table measure() throws Exception {
    Table table = Table.comparison();
    try (KafkaCluster cluster =
        KafkaCluster.builder().fullSpeed().setting("log.segment.delete.delay.ms", "0").start()) {
      for (int valueBytes : new int[] {100, 1000}) {
        byte[] value = new byte[valueBytes];
        List<Samples> nanos =
            Samples.inTurns(
                WARM_UPS,
                MEASURED,
                List.of(() -> byWriter(cluster, value), () -> byProducer(cluster, value)));
        table.compare(
            "`RecordWriter`, " + valueBytes + "-byte values",
            nanos.get(0).rate(),
            "producer",
            nanos.get(1).rate());
      }
    }
    return table;
  }

  private static double byWriter(KafkaCluster cluster, byte[] value)
      throws ExecutionException, InterruptedException {
    String topic = cluster.topics().create(1);
    try (RecordWriter writer = RecordWriter.builder(cluster.clientConfig(), topic).build()) {
      return trial(value.length, () -> writer.write(0, KEY, value));
    } finally {
      cluster.topics().delete(topic);
    }
  }

  private static double byProducer(KafkaCluster cluster, byte[] value)
      throws ExecutionException, InterruptedException {
    String topic = cluster.topics().create(1);
    try (KafkaProducer<byte[], byte[]> producer = cluster.producer(WRITERS_SETTINGS)) {
      return trial(value.length, () -> producer.send(new ProducerRecord<>(topic, 0, KEY, value)));
    } finally {
      cluster.topics().delete(topic);
    }
  }

  /** Returns the nanoseconds for each record. */
  private static double trial(int valueBytes, Supplier<Future<?>> write)
      throws ExecutionException, InterruptedException {
    int records = TRIAL_BYTES / valueBytes;
    Deque<Future<?>> inFlight = new ArrayDeque<>();
    write.get().get(); // Connects.
    long startedAt = System.nanoTime();
    for (int n = 0; n < records; n++) {
      if (inFlight.size() > IN_FLIGHT_BYTES / valueBytes) {
        inFlight.removeFirst().get();
      }
      inFlight.addLast(write.get());
    }
    for (Future<?> last : inFlight) {
      last.get();
    }
    return (double) (System.nanoTime() - startedAt) / records;
  }
}
