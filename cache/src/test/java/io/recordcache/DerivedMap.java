package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;

/** A map that is built from nothing but a table's {@code follow()}. */
final class DerivedMap implements AutoCloseable {
  final Map<String, String> values = new HashMap<>();
  final RecordReader reader;

  DerivedMap(RecordTable<?, ?> table) {
    reader = table.follow();
  }

  /** The next changes, as {@code key=value}, or as {@code key} for a tombstone. */
  List<String> take(int changes) {
    List<String> taken = new ArrayList<>();
    while (taken.size() < changes) {
      assertThat(reader.next(OnSharedBroker.PATIENCE)).as("a change after %s", taken).isTrue();
      taken.add(apply());
    }
    return taken;
  }

  private String apply() {
    ConsumerRecord<String, String> record =
        reader.copy(new StringDeserializer(), new StringDeserializer());
    values.compute(record.key(), (key, old) -> record.value());
    return record.key() + (record.value() == null ? "" : "=" + record.value());
  }

  /** Follows until the map is a read_committed consumer's, and checks that it then stays so. */
  void assertAsConsumed(KafkaCluster kafka, RecordTable<?, ?> table, String topic) {
    Map<String, String> expected = new HashMap<>();
    TableChecks.consumed(kafka, topic)
        .forEach((key, record) -> expected.compute(key, (same, none) -> record.value()));
    table.refresh();
    OnSharedBroker.eventually()
        .untilAsserted(
            () -> {
              while (reader.next(Duration.ofMillis(100))) {
                apply();
              }
              assertThat(values).isEqualTo(expected);
            });
  }

  @Override
  public void close() {
    reader.close();
  }
}
