package io.recordcache;

import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Relay;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.common.IsolationLevel;

/** Builds caches whose traffic a relay counts, and empties their readers. */
public final class Caches {
  private Caches() {}

  /** A read_committed cache behind the relay. */
  public static RecordCacheBuilder on(Relay relay) {
    return on(relay, Map.of());
  }

  public static RecordCacheBuilder on(Relay relay, IsolationLevel isolation) {
    return on(relay, isolation(isolation));
  }

  public static RecordCacheBuilder on(Relay relay, Map<String, ?> settings) {
    Map<String, Object> config = relay.clientConfig();
    config.put("retry.backoff.ms", "20");
    config.putAll(settings);
    return RecordCache.builder(config);
  }

  /** The consumer setting for an isolation level. */
  public static Map<String, String> isolation(IsolationLevel isolation) {
    return Map.of("isolation.level", isolation.name().toLowerCase(Locale.ROOT));
  }

  /** The reader's remaining records, in a mutable list. It closes the reader. */
  public static List<RecordSnapshot> drain(RecordReader reader) {
    try (reader) {
      List<RecordSnapshot> records = new ArrayList<>();
      while (reader.next()) {
        records.add(RecordSnapshot.of(reader.copy()));
      }
      return records;
    }
  }

  public static List<Long> offsets(List<RecordSnapshot> records) {
    return records.stream().map(RecordSnapshot::offset).toList();
  }
}
