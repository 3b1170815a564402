package io.recordcache.cli.internal.command;

import io.recordcache.RecordTable;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.input.TextLines;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Looks keys up side by side and prints their latest records in the order asked. */
final class PendingKeys {
  /** Enough to hide the round trips, and a bound on the records held in memory. */
  private static final int MAX_PENDING = 128;

  private record Key(String text, ByteBuffer bytes) {}

  private final RecordTable<byte[], byte[]> table;
  private final RecordPrinter printer;
  private final Console console;
  private final List<Key> pending = new ArrayList<>();
  private long recordsLeft;
  private boolean allFound = true;

  PendingKeys(
      RecordTable<byte[], byte[]> table, RecordPrinter printer, long maxRecords, Console console) {
    this.table = table;
    this.printer = printer;
    this.recordsLeft = maxRecords;
    this.console = console;
  }

  /** Asks for a key, given as the user wrote it and as its bytes. */
  void add(String text, byte[] bytes) throws IOException {
    if (wantsMore()) {
      pending.add(new Key(text, ByteBuffer.wrap(bytes)));
      if (pending.size() >= Math.min(MAX_PENDING, recordsLeft)) {
        finish();
      }
    }
  }

  boolean wantsMore() {
    return recordsLeft > 0;
  }

  /** Prints all that was asked for so far. */
  void finish() throws IOException {
    Map<ByteBuffer, ConsumerRecord<byte[], byte[]>> found = new HashMap<>();
    table
        .getAll(pending.stream().map(key -> key.bytes().array()).toList())
        .forEach(record -> found.put(ByteBuffer.wrap(record.key()), record));
    for (Key key : pending) {
      ConsumerRecord<byte[], byte[]> record = found.get(key.bytes());
      if (record != null) {
        printer.print(record);
        recordsLeft--;
      } else {
        allFound = false;
        console.flush();
        console.note(absent(key.text()));
      }
    }
    pending.clear();
    console.flush();
  }

  boolean allPrinted() {
    return allFound && printer.allPrinted();
  }

  /** A key is taken as it is, so what an editor or an export may have added is pointed out. */
  private static String absent(String key) {
    boolean padded = !TextLines.strip(key).equals(key) || key.matches("([\"']).*\\1");
    return ErrorLine.oneLine("the key '" + key + "' has no record, or was deleted")
        + (padded ? "; the spaces or quotes around it count" : "");
  }
}
