package io.recordcache.simulation;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.recordcache.RecordReader;
import io.recordcache.TableStatus;
import io.recordcache.internal.table.SteppedTable;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.KafkaException;

/** A map that is built from nothing but a simulated table's {@code follow()}. */
final class TableFollower {
  /** A call with no time passes at least one record, and no simulated log has so many. */
  private static final int EMPTY_CALLS_AT_END = 1000;

  final Map<String, ConsumerRecord<byte[], byte[]>> records = new HashMap<>();
  private final SteppedTable table;
  private RecordReader reader;

  TableFollower(SteppedTable table) {
    this.table = table;
  }

  /** Takes one change if there is one, and begins anew after a rebuild, as a program must. */
  boolean takeOne() {
    if (reader == null) {
      records.clear();
      reader = table.follow();
    }
    try {
      if (!reader.next(Duration.ZERO)) {
        return false;
      }
    } catch (KafkaException e) {
      if (!String.valueOf(e.getMessage()).endsWith("read it again")) {
        throw e;
      }
      close();
      return true;
    }
    ConsumerRecord<byte[], byte[]> record = reader.copy();
    records.compute(
        new String(record.key(), ISO_8859_1), (key, old) -> record.value() == null ? null : record);
    return true;
  }

  /** Takes all that the table has applied. Returns false if that stops being current first. */
  boolean catchUp() {
    for (int empty = 0; empty < EMPTY_CALLS_AT_END; ) {
      empty = takeOne() ? 0 : empty + 1;
      if (empty > 0 && table.status().state() != TableStatus.State.CURRENT) {
        return false;
      }
    }
    return true;
  }

  void close() {
    if (reader != null) {
      reader.close();
      reader = null;
    }
  }
}
