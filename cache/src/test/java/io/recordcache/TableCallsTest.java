package io.recordcache;

import static io.recordcache.TableChecks.value;
import static io.recordcache.TableChecks.write;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.testkit.Records;
import io.recordcache.testkit.Transactions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.stream.LongStream;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RecordDeserializationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.serialization.Serializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A table's futures, and how it serializes keys. */
class TableCallsTest extends OnSharedBroker {
  private final RecordCache cache = trusting().build();
  private final TopicPartition partition = kafka.topics().createPartition();
  private final RecordTable<String, String> table = TableChecks.of(cache, partition.topic());

  @AfterEach
  void closeCache() {
    cache.close();
  }

  @Test
  void aWriteIsReadBackOnceItIsVisible() {
    try (var producer = kafka.producer(Map.of("linger.ms", 0))) {
      for (int i = 0; i < 50; i++) {
        long offset = resultOf(producer.send(Records.of(partition, "key", "value-" + i))).offset();
        resultOf(table.whenVisible(partition, offset));
        assertThat(value(table, "key")).isEqualTo("value-" + i);
      }
    }
    relay.stall();
    assertThat(table.whenVisible(partition, 49)).isCompleted();
    assertThat(table.whenVisible(partition, 50)).isNotDone();
  }

  @Test
  void anAbortedOffsetAndAMarkerBecomeVisibleWhenTheTransactionEnds() {
    try (Transactions transactions = kafka.records().transactions(partition)) {
      transactions.write("key", "aborted");
      Future<Void> aborted = table.whenVisible(partition, 0);
      CompletableFuture<String> marker =
          table.whenVisible(partition, 1).thenApply(done -> Thread.currentThread().getName());
      table.refresh();
      assertThat(aborted).isNotDone();

      transactions.abort();

      resultOf(aborted);
      eventually().until(marker::isDone);
      assertThat(resultOf(marker)).startsWith("recordcache-callback");
      assertThat(table.get("key")).isEmpty();
    }
  }

  @Test
  void waitingFuturesAreBoundedAndFailWithTheirOwnTable() {
    RecordTable<String, String> other = TableChecks.of(cache, partition.topic());
    Future<Void> ofOther = other.whenVisible(partition, 0);
    List<CompletableFuture<Void>> waiting =
        LongStream.range(1, 100_000)
            .mapToObj(offset -> table.whenVisible(partition, offset))
            .toList();
    assertThat(failureOf(table.whenVisible(partition, 0))).hasMessageContaining("100000 calls");
    waiting.get(0).cancel(false);
    Future<Void> inItsPlace = table.whenVisible(partition, 0);
    assertThat(inItsPlace).isNotDone();

    table.close();

    assertThat(failureOf(inItsPlace)).hasMessage("The table is closed");
    write(kafka, partition, "key=value");
    resultOf(ofOther);
    assertThatThrownBy(() -> other.whenVisible(new TopicPartition("another", 0), 0))
        .isInstanceOf(IllegalArgumentException.class);
  }

  @Test
  void anOffsetThatNeverComesTimesOut() {
    try (RecordCache impatient = Caches.on(relay, Map.of("default.api.timeout.ms", 500)).build()) {
      RecordTable<String, String> other = TableChecks.of(impatient, partition.topic());
      eventually().until(() -> other.status().state() == TableStatus.State.CURRENT);
      assertThat(failureOf(other.whenVisible(partition, 7)))
          .isInstanceOf(TimeoutException.class)
          .hasMessageContaining("offset 7 of " + partition);
    }
  }

  @Test
  void getAsyncNeverWaitsAndGivesWhatGetDoes() {
    write(kafka, partition, "key=value", "gone=1", "gone");
    relay.stall();
    try (RecordCache cold = trusting().build()) {
      RecordTable<String, String> loading = TableChecks.of(cold, partition.topic());
      var found = loading.getAsync("key");
      var absent = loading.getAsync("gone");
      assertThat(found).isNotDone();

      relay.resume();

      assertThat(resultOf(found).orElseThrow().value()).isEqualTo("value");
      assertThat(resultOf(absent)).isEmpty();
      assertThat(loading.getAsync("gone")).isCompletedWithValue(Optional.empty());
      eventually().until(() -> value(loading, "key") != null && loading.getAsync("key").isDone());
      RecordTable<String, Long> mistyped =
          cold.table(partition.topic(), Serdes.String(), Serdes.Long());
      assertThat(failureOf(mistyped.getAsync("key")))
          .isInstanceOf(RecordDeserializationException.class);

      kafka.topics().recreate(partition.topic());
      write(kafka, partition, "key=superseded", "key=new");
      cold.offsets(partition);
      assertThat(resultOf(loading.getAsync("key")).orElseThrow().value()).isEqualTo("new");
    }
  }

  /** Puts its schema's id in a header if it is given headers, and otherwise before the key. */
  private static final class SchemaSerializer implements Serializer<String> {
    @Override
    public byte[] serialize(String topic, String key) {
      return ("schema-7:" + key).getBytes(UTF_8);
    }

    @Override
    public byte[] serialize(String topic, Headers headers, String key) {
      headers.add("schema", new byte[] {7});
      return key.getBytes(UTF_8);
    }
  }

  @Test
  void aKeyIsSerializedAsAProducerDoesIt() {
    try (var producer =
        new KafkaProducer<>(kafka.clientConfig(), new SchemaSerializer(), new StringSerializer())) {
      resultOf(producer.send(new ProducerRecord<>(partition.topic(), "key", "value")));
    }
    RecordTable<String, String> typed =
        cache.table(
            partition.topic(),
            Serdes.serdeFrom(new SchemaSerializer(), new StringDeserializer()),
            Serdes.String());
    typed.refresh();

    assertThat(value(typed, "key")).isEqualTo("value");
    assertThat(typed.getAll(List.of("key"))).hasSize(1);
    assertThat(resultOf(typed.getAsync("key"))).isPresent();
  }
}
