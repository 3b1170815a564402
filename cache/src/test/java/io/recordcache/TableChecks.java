package io.recordcache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Records;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.Serdes;

/** Opens tables of strings, writes to their topics, and holds them against a plain consumer. */
final class TableChecks {
  static final Map<String, String> COMPACTED = Map.of("cleanup.policy", "compact");

  private TableChecks() {}

  static RecordTable<String, String> of(RecordCache cache, String topic) {
    return cache.table(topic, Serdes.String(), Serdes.String());
  }

  /** The key's value, or null. */
  static String value(RecordTable<String, String> table, String key) {
    return table.get(key).map(ConsumerRecord::value).orElse(null);
  }

  /** Writes records given as {@code key=value}, or as {@code key} for a tombstone. */
  static void write(KafkaCluster kafka, TopicPartition partition, String... records) {
    List<ProducerRecord<byte[], byte[]>> all = new ArrayList<>();
    for (String record : records) {
      String[] parts = record.split("=", 2);
      all.add(Records.of(partition, parts[0], parts.length == 2 ? parts[1] : null));
    }
    kafka.records().write(Map.of(), all);
  }

  /** Has a key's tombstone written, compacted and then erased, with all its earlier records. */
  static void deleteWithoutTrace(KafkaCluster kafka, TopicPartition partition, String key) {
    write(kafka, partition, key);
    OnSharedBroker.eventually()
        .until(
            () -> {
              kafka.topics().compact(partition);
              return kafka.records().read(partition, IsolationLevel.READ_COMMITTED).stream()
                  .noneMatch(record -> key.equals(record.key()));
            });
  }

  /**
   * Refreshes a table, and checks that each way to read it gives the map that a read_committed
   * consumer builds, and that these further keys are absent unless that map has them.
   */
  static void assertAsConsumed(
      KafkaCluster kafka, RecordCache cache, String topic, String... otherKeys) {
    Map<String, RecordSnapshot> latest = consumed(kafka, topic);
    List<String> keys = new ArrayList<>(latest.keySet());
    Stream.of(otherKeys).filter(key -> !latest.containsKey(key)).forEach(keys::add);
    latest.values().removeIf(record -> record.value() == null);

    try (RecordTable<byte[], byte[]> table = cache.table(topic)) {
      table.refresh();
      for (String key : keys) {
        assertThat(table.get(key.getBytes(UTF_8)).map(RecordSnapshot::of))
            .as(key)
            .isEqualTo(Optional.ofNullable(latest.get(key)));
      }
      List<byte[]> rawKeys = keys.stream().map(key -> key.getBytes(UTF_8)).toList();
      assertThat(RecordSnapshot.ofAll(table.getAll(rawKeys)))
          .isEqualTo(List.copyOf(latest.values()));
      assertThat(Caches.drain(table.read()))
          .isEqualTo(
              latest.values().stream()
                  .sorted(
                      Comparator.comparing(RecordSnapshot::partition)
                          .thenComparing(RecordSnapshot::offset))
                  .toList());
      assertThat(table.size()).isEqualTo(latest.size());
    }
  }

  /** Each key's latest record, tombstones too, as a read_committed consumer finds them. */
  static Map<String, RecordSnapshot> consumed(KafkaCluster kafka, String topic) {
    Map<String, RecordSnapshot> latest = new TreeMap<>();
    for (int number = 0; number < kafka.topics().describe(topic).partitions().size(); number++) {
      TopicPartition partition = new TopicPartition(topic, number);
      for (RecordSnapshot record : kafka.records().read(partition, IsolationLevel.READ_COMMITTED)) {
        if (record.key() != null) {
          latest.merge(record.key(), record, TableChecks::later);
        }
      }
    }
    return latest;
  }

  private static RecordSnapshot later(RecordSnapshot old, RecordSnapshot next) {
    return next.partition() == old.partition() || next.timestamp() >= old.timestamp() ? next : old;
  }
}
