package io.recordcache.simulation;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Route;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Records;
import io.recordcache.testkit.Topics;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.LongUnaryOperator;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;

/** A real partition and a model log, to which the same things are done. */
final class Twin implements AutoCloseable {
  static final int NO_LIMIT = 1 << 20;

  private static final Map<String, String> TOPIC_SETTINGS =
      Map.of("cleanup.policy", "delete", "retention.ms", "-1");

  private final KafkaCluster kafka;
  private final RawClient client;
  private final TopicPartition partition;
  private final Map<Integer, KafkaProducer<byte[], byte[]>> producers = new HashMap<>();
  private final Map<Long, Long> modelProducers = new HashMap<>();

  /** The same for all records, as in the model, where they then take the same bytes. */
  private final long timestamp = System.currentTimeMillis();

  private Route route;
  private Log log = new Log();
  private int passes;

  /** For each delete horizon of the model, the latest that the broker may have set in its place. */
  private final NavigableMap<Long, Long> horizons = new TreeMap<>();

  Twin(KafkaCluster kafka) {
    this.kafka = kafka;
    client = new RawClient(kafka.brokers().get(0));
    partition = kafka.topics().createPartition(TOPIC_SETTINGS);
    route = client.route(partition);
  }

  Log log() {
    return log;
  }

  Route route() {
    return route;
  }

  /** Writes one batch; see {@link Log#append}. */
  void append(int producer, String... records) {
    KafkaProducer<byte[], byte[]> real = producers.computeIfAbsent(producer, this::newProducer);
    if (producer >= 0 && !log.hasOpenTransaction(producer)) {
      real.beginTransaction();
    }
    long base = log.end();
    log = log.append(base, producer, List.of(records));
    for (Batch.Entry entry : log.writtenAt(base).entries) {
      var record = Records.of(partition, entry.key(), entry.value());
      var unused =
          real.send(
              new ProducerRecord<>(partition.topic(), 0, timestamp, record.key(), record.value()));
    }
    real.flush();
    catchUp();
    Response written = client.fetch(fetch(new Fetch.Part(route, base, 1), false)).get(0);
    modelProducers.put(
        Served.batches(written.records()).iterator().next().producerId(), (long) producer);
  }

  private KafkaProducer<byte[], byte[]> newProducer(int producer) {
    KafkaProducer<byte[], byte[]> real =
        kafka.producer(
            producer < 0
                ? Map.of("linger.ms", 60_000, "enable.idempotence", false)
                : Map.of("linger.ms", 60_000, "transactional.id", Topics.uniqueName("model")));
    if (producer >= 0) {
      real.initTransactions();
    }
    return real;
  }

  void endTransaction(int producer, boolean commit) {
    if (commit) {
      producers.get(producer).commitTransaction();
    } else {
      producers.get(producer).abortTransaction();
    }
    log = log.endTransaction(log.end(), producer, commit);
    catchUp();
  }

  private void catchUp() {
    log = log.replicated(log.end());
    Fetch atEnd = fetch(new Fetch.Part(route, log.watermarks().logStart(), 1), false);
    await()
        .atMost(Duration.ofMinutes(2))
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(5))
        .untilAsserted(
            () -> assertThat(client.fetch(atEnd).get(0).watermarks()).isEqualTo(log.watermarks()));
  }

  void deleteBefore(long offset) {
    kafka.topics().deleteRecordsBefore(partition, offset);
    log = log.deleteBefore(offset);
  }

  /** One pass of the cleaner. No transaction may be open. */
  void compact() {
    compact(0);
  }

  /** Records without a key can be written only before the first pass. */
  void compact(long deleteRetentionMs) {
    long beganMs = System.currentTimeMillis();
    kafka
        .topics()
        .configure(
            partition.topic(),
            Map.of(
                "cleanup.policy",
                "compact,delete",
                "delete.retention.ms",
                Long.toString(deleteRetentionMs)));
    long upTo = kafka.topics().compact(partition);
    horizons.put(beganMs + deleteRetentionMs, System.currentTimeMillis() + deleteRetentionMs);
    while (log.end() <= upTo) {
      log = log.append(log.end(), -1, List.of(Topics.FILLER_KEY + "="));
    }
    catchUp();
    passes++;
    log = Cleaner.clean(log, upTo, beganMs, deleteRetentionMs, this::isLastOfItsProducer);
  }

  /** Each filler has a producer of its own, and the other plain batches have none. */
  private boolean isLastOfItsProducer(Batch batch) {
    if (batch.id.producer() < 0) {
      return Topics.FILLER_KEY.equals(log.entryAt(batch.base).key());
    }
    return log.kept().stream()
        .noneMatch(later -> later.base > batch.base && later.id.producer() == batch.id.producer());
  }

  /** Restarts the broker, which then leads under a new epoch. */
  void restart() {
    close();
    kafka.brokers().get(0).restart();
    assertThat(kafka.topics().endOffset(partition)).isEqualTo(log.end());
    route = client.route(partition);
    assertThat(route.leaderEpoch()).isGreaterThan(log.epoch());
    log = log.elected(route.leaderEpoch(), log.end(), log.end());
  }

  /** Compares fetches from every offset and past the end, and probes for every epoch. */
  void assertSameAnswers() {
    for (boolean readCommitted : List.of(true, false)) {
      for (long offset = 0; offset <= log.end() + 1; offset++) {
        // The cleaner rewrites timestamps, after which sizes differ.
        for (int maxBytes : passes == 0 ? List.of(1, 200, NO_LIMIT) : List.of(1, NO_LIMIT)) {
          assertSame(fetch(new Fetch.Part(route, offset, maxBytes), readCommitted), this);
        }
      }
    }
    for (int epoch = 0; epoch <= log.epoch() + 1; epoch++) {
      Route believed = new Route(route.key(), route.leader(), epoch, 1);
      assertSame(fetch(new Fetch.Part(route, Long.MAX_VALUE, 0, epoch), false), this);
      assertSame(fetch(new Fetch.Part(believed, Long.MAX_VALUE, 0, 0), false), this);
      assertSame(fetch(new Fetch.Part(believed, log.watermarks().logStart(), 1), false), this);
    }
  }

  private Fetch fetch(Fetch.Part part, boolean readCommitted) {
    return new Fetch(route.leader(), List.of(part), readCommitted, 0, 0, NO_LIMIT);
  }

  /** Compares the answers to a fetch, which has a part for each twin. */
  static void assertSame(Fetch fetch, Twin... twins) {
    List<Response> responses = twins[0].client.fetch(fetch);
    Response.Reader reader = new Response.Reader(fetch);
    for (int i = 0; i < twins.length; i++) {
      Twin twin = twins[i];
      Response real = responses.get(i);
      int batches = 0;
      for (RecordBatch unused : Served.batches(real.records())) {
        batches++;
      }
      // The model has no segments, and only the cleaner makes the broker start a second.
      int segmentBatches = twin.passes == 0 ? Integer.MAX_VALUE : Math.max(1, batches);
      Response model = reader.read(twin.log, fetch.parts().get(i), segmentBatches);
      assertThat(twin.describe(model, producer -> producer))
          .as("%s, probing %d, of %s", fetch, fetch.parts().get(i).probedEpoch(), twin.log)
          .isEqualTo(twin.describe(real, twin.modelProducers::get));
    }
  }

  private List<String> describe(Response response, LongUnaryOperator producers) {
    List<String> lines = new ArrayList<>();
    lines.add(response.error() + " " + response.watermarks() + " " + response.diverging());
    lines.add(passes == 0 ? response.records().remaining() + " bytes" : "");
    long end = 0;
    for (RecordBatch batch : Served.batches(response.records())) {
      batch.ensureValid();
      end = batch.nextOffset();
      lines.add(
          "[%d, %d) epoch %d, control %s, producer %d, delete horizon %s"
              .formatted(
                  batch.baseOffset(),
                  end,
                  batch.partitionLeaderEpoch(),
                  batch.isControlBatch(),
                  batch.isTransactional() ? producers.applyAsLong(batch.producerId()) : -1,
                  batch.deleteHorizonMs().stream().map(this::modelHorizon).boxed().toList()));
      for (Record record : batch) {
        String value = batch.isControlBatch() ? "" : text(record.value());
        lines.add(record.offset() + " " + text(record.key()) + "=" + value);
      }
    }
    for (var aborted : response.aborted()) {
      if (aborted.firstOffset() < end) {
        lines.add(
            "aborted %d from %d"
                .formatted(producers.applyAsLong(aborted.producerId()), aborted.firstOffset()));
      }
    }
    return lines;
  }

  private long modelHorizon(long horizonMs) {
    Map.Entry<Long, Long> pass = horizons.floorEntry(horizonMs);
    return pass != null && horizonMs <= pass.getValue() ? pass.getKey() : horizonMs;
  }

  private static String text(ByteBuffer bytes) {
    return bytes == null ? "null" : ISO_8859_1.decode(bytes).toString();
  }

  @Override
  public void close() {
    producers.values().forEach(producer -> producer.close(Duration.ZERO));
    producers.clear();
    client.close();
  }
}
