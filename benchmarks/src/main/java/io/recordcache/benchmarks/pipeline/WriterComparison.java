package io.recordcache.benchmarks.pipeline;

import io.recordcache.pipeline.RecordWriter;
import io.recordcache.testkit.KafkaCluster;
import java.util.ArrayDeque;
import java.util.ArrayList;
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

  /** Runs with values of the given sizes in bytes, or of 100 and 1,000. */
  public static void main(String[] arguments) throws ExecutionException, InterruptedException {
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
    try (KafkaCluster cluster =
        KafkaCluster.builder().fullSpeed().setting("log.segment.delete.delay.ms", "0").start()) {
      for (String size : arguments.length == 0 ? new String[] {"100", "1000"} : arguments) {
        compare(cluster, Integer.parseInt(size));
      }
    }
  }

  private static void compare(KafkaCluster cluster, int valueBytes)
      throws ExecutionException, InterruptedException {
    byte[] key = new byte[8];
    byte[] value = new byte[valueBytes];
    List<Double> ofProducer = new ArrayList<>();
    List<Double> ofWriter = new ArrayList<>();
    for (int turn = 0; turn < 2 * (WARM_UPS + MEASURED); turn++) {
      String topic = cluster.topics().create(1);
      // Producer, writer, writer, producer, and so on.
      if ((turn + 1) % 4 < 2) {
        try (KafkaProducer<byte[], byte[]> producer = cluster.producer(WRITERS_SETTINGS)) {
          ofProducer.add(
              trial(valueBytes, () -> producer.send(new ProducerRecord<>(topic, 0, key, value))));
        }
      } else {
        try (RecordWriter writer = RecordWriter.builder(cluster.clientConfig(), topic).build()) {
          ofWriter.add(trial(valueBytes, () -> writer.write(0, key, value)));
        }
      }
      cluster.topics().delete(topic);
    }
    System.out.println("values of " + valueBytes + " bytes");
    Rates baseline = new Rates(ofProducer.subList(WARM_UPS, ofProducer.size()));
    baseline.print("KafkaProducer", baseline);
    new Rates(ofWriter.subList(WARM_UPS, ofWriter.size())).print("RecordWriter", baseline);
  }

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
    return records * 1e9 / (System.nanoTime() - startedAt);
  }
}
