package io.recordcache.internal.cursor;

import io.recordcache.RecordReader;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.errors.RecordTooLargeException;

/** The records that a decoder delivered, and what stopped it, if anything. */
public record Outcome(List<Row> rows, Throwable failure) {

  /** Drains and closes a reader, which may fail only in the documented ways, and then for good. */
  static Outcome of(RecordReader reader) {
    List<Row> rows = new ArrayList<>();
    try (reader) {
      RuntimeException failure = drain(reader, rows);
      int delivered = rows.size();
      RuntimeException again = drain(reader, rows);
      if (rows.size() != delivered || !String.valueOf(failure).equals(String.valueOf(again))) {
        throw new AssertionError("After " + failure + " the reader went on to " + again);
      }
      return new Outcome(rows, failure);
    }
  }

  private static RuntimeException drain(RecordReader reader, List<Row> rows) {
    try {
      while (reader.next()) {
        rows.add(Row.of(reader));
      }
      return null;
    } catch (CorruptRecordException | InvalidRecordException | RecordTooLargeException e) {
      return e;
    }
  }

  boolean failed() {
    return failure != null;
  }
}
