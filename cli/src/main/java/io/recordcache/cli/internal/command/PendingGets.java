package io.recordcache.cli.internal.command;

import io.recordcache.RecordCache;
import io.recordcache.cli.internal.console.Console;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Looks records up side by side and prints them in the order asked. */
final class PendingGets {
  /** Enough to hide the round trips, and a bound on the records held in memory. */
  private static final int MAX_IN_FLIGHT = 128;

  private record Lookup(
      TopicPartition partition,
      long offset,
      CompletableFuture<Optional<ConsumerRecord<byte[], byte[]>>> result) {}

  private final RecordCache cache;
  private final RecordPrinter printer;
  private final Console console;
  private final Queue<Lookup> inFlight = new ArrayDeque<>();
  private long recordsLeft;
  private boolean allFound = true;

  PendingGets(RecordCache cache, RecordPrinter printer, long maxRecords, Console console) {
    this.cache = cache;
    this.printer = printer;
    this.recordsLeft = maxRecords;
    this.console = console;
  }

  /** Asks for a record. The offset is negative if it was counted from the end of a short log. */
  void add(TopicPartition partition, long offset) throws IOException {
    if (!wantsMore()) {
      return;
    }
    inFlight.add(
        new Lookup(
            partition,
            offset,
            offset < 0
                ? CompletableFuture.completedFuture(Optional.empty())
                : cache.getAsync(partition, offset)));
    while (!inFlight.isEmpty() && inFlight.size() >= Math.min(MAX_IN_FLIGHT, recordsLeft)) {
      printOldest();
    }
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
      console.note(lookup.partition() + " has no record at offset " + lookup.offset());
    }
  }
}
