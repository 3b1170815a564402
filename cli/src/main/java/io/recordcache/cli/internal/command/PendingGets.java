package io.recordcache.cli.internal.command;

import io.recordcache.RecordCache;
import io.recordcache.RecordTable;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.input.TextLines;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Looks records up side by side and prints them in the order asked. */
final class PendingGets {
  /**
   * Enough to hide the round trips. It is fewer in a small heap, so that records of a megabyte,
   * which is Kafka's usual limit, take at most a quarter of it.
   */
  private static final int MAX_IN_FLIGHT =
      (int) Math.max(1, Math.min(128, Runtime.getRuntime().maxMemory() / 4 / (1 << 20)));

  /** {@code absence} is the note to write if there is no record. */
  private record Lookup(
      CompletableFuture<Optional<ConsumerRecord<byte[], byte[]>>> result,
      Supplier<String> absence) {}

  private final RecordPrinter printer;
  private final Console console;
  private final Queue<Lookup> inFlight = new ArrayDeque<>();
  private long recordsLeft;
  private boolean allFound = true;

  PendingGets(RecordPrinter printer, long maxRecords, Console console) {

    this.printer = printer;
    this.recordsLeft = maxRecords;
    this.console = console;
  }

  /** Asks for a record. The offset is negative if it was counted from the end of a short log. */
  void add(RecordCache cache, TopicPartition partition, long offset) throws IOException {
    if (wantsMore()) {
      add(
          new Lookup(
              offset < 0
                  ? CompletableFuture.completedFuture(Optional.empty())
                  : cache.getAsync(partition, offset),
              () -> partition + " has no record at offset " + offset));
    }
  }

  /** Asks for a key's latest record. The key is given as the user wrote it and as its bytes. */
  void add(RecordTable<byte[], byte[]> table, String text, byte[] key) throws IOException {
    if (wantsMore()) {
      add(new Lookup(table.getAsync(key), () -> absent(text)));
    }
  }

  private void add(Lookup lookup) throws IOException {
    inFlight.add(lookup);
    while (!inFlight.isEmpty() && inFlight.size() >= Math.min(MAX_IN_FLIGHT, recordsLeft)) {
      printOldest();
    }
  }

  /** A key is taken as it is, so what an editor or an export may have added is pointed out. */
  private static String absent(String key) {
    boolean padded = !TextLines.strip(key).equals(key) || key.matches("([\"']).*\\1");
    return ErrorLine.oneLine("the key '" + key + "' has no record, or was deleted")
        + (padded ? "; the spaces or quotes around it count" : "");
  }

  boolean wantsMore() {
    return recordsLeft > 0;
  }

  /** Prints all that was asked for so far. */
  void finish() throws IOException {
    while (!inFlight.isEmpty()) {
      printOldest();
    }
    console.flush();
  }

  boolean allPrinted() {
    return allFound && printer.allPrinted();
  }

  private void printOldest() throws IOException {
    Lookup lookup = inFlight.remove();
    Optional<ConsumerRecord<byte[], byte[]>> record = lookup.result().join();
    if (record.isPresent()) {
      printer.print(record.get());
      recordsLeft--;
    } else {
      allFound = false;
      console.flush();
      console.note(lookup.absence().get());
    }
  }
}
