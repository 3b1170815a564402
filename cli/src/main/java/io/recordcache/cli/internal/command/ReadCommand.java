package io.recordcache.cli.internal.command;

import io.recordcache.RecordReader;
import io.recordcache.RecordTable;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "read",
    description = {
      "Print a range of one or all partitions.",
      "It stops at the end of the log, unless it follows it, and commits nothing."
    },
    footer = {
      "  recordcache read -b localhost:9092 -t orders -p 0 -o 1000 -c 50",
      "  recordcache read -b localhost:9092 -t orders --reverse -c 10 -J",
      "  recordcache read -b localhost:9092 -t orders --last 10 --follow",
      "  recordcache read -F kcat.conf -t orders,refunds --merge -o s@-15m",
      "  recordcache read -F kcat.conf -t orders --since 2025-03-01 --until 2025-03-02",
      "  recordcache read -F kcat.conf -t orders --since -1h --header trace=a1",
      "  recordcache read -F kcat.conf -t customers --latest -K :",
      "  recordcache read --offline -t orders -k order-17 -f '%%p %%o %%s\\n'"
    })
public final class ReadCommand extends Subcommand {
  static final String AS_KCAT = "--as-kcat";

  /** How many partitions' failures fit on one line. */
  private static final int MAX_FAILURES_NAMED = 4;

  @Mixin CacheOptions options = new CacheOptions();
  @Mixin QueryOptions selection = new QueryOptions();

  @Option(
      names = "--latest",
      description = "Only the latest record of each key, and none of a key that was deleted.")
  boolean latest;

  /** Set for {@code recordcache -C}. */
  @Option(names = AS_KCAT, hidden = true)
  boolean asKcat;

  @Mixin OutputOptions output = new OutputOptions();

  @Override
  public int run(Console console) throws IOException {
    try (RecordPrinter printer = output.printer(options, console)) {
      if (latest) {
        printLatest(printer, console);
      } else {
        printRange(printer, console);
      }
      return printer.allPrinted() ? DONE : NEGATIVE;
    }
  }

  private void printRange(RecordPrinter printer, Console console) throws IOException {
    boolean mustStop = options.offline || output.stopAtEnd.length > 0;
    if (selection.follow && mustStop) {
      throw new CommandException("--follow waits for new records, which --offline and -e forbid");
    }
    // kcat follows unless something tells it to stop.
    selection.follow |= asKcat && !mustStop && !selection.reverse && !selection.hasEnd();
    selection.check();
    boolean keepsTrying = selection.follow || output.keepTrying.length > 0;
    byte[] key = key(console);
    try (OpenCache open = options.openOrShare(console)) {
      try (RecordReader reader =
          open.cache().read(selection.query(open, options.topics(), key, output.count))) {
        long left = output.count;
        while (left > 0 && (keepsTrying ? awaitNext(reader, open, console) : reader.next())) {
          if (selection.hasHeaders(reader)) {
            printer.print(reader.copy());
            left--;
          }
        }
      } catch (KafkaException e) {
        throw new CommandException(describe(e, open));
      }
      console.flush();
    }
  }

  /** The bytes of {@code -k}. */
  private byte @Nullable [] key(Console console) throws IOException {
    try (KeyParser parser = output.keyParser(options, console)) {
      String text = selection.key;
      if (text == null) {
        return null;
      }
      List<byte[]> keys =
          options.topics().stream().map(topic -> parser.parse(topic, text)).toList();
      if (!keys.stream().allMatch(key -> Arrays.equals(key, keys.get(0)))) {
        throw new CommandException(
            "--key-serializer gives -k other bytes in each topic; read one topic at a time");
      }
      return keys.get(0);
    }
  }

  private void printLatest(RecordPrinter printer, Console console) throws IOException {
    if (!selection.isEverything()) {
      throw new CommandException(
          "--latest reads whole topics as they are now; of the options that choose records it takes"
              + " only -c and --header. For single keys, use get -k");
    }
    try (OpenCache open = options.openOrShare(console)) {
      options.topics().forEach(open::partitions);
      long left = output.count;
      for (String topic : options.topics()) {
        if (left == 0) {
          break;
        }
        try (RecordTable<byte[], byte[]> table = open.table(topic);
            RecordReader reader = table.read()) {
          while (left > 0 && reader.next()) {
            if (selection.hasHeaders(reader)) {
              printer.print(reader.copy());
              left--;
            }
          }
        }
      }
      console.flush();
    }
  }

  /** Outlasts an outage: it says so, and the reader tries again. */
  private boolean awaitNext(RecordReader reader, OpenCache open, Console console)
      throws IOException {
    while (true) {
      try {
        if (selection.follow && reader.next(Duration.ZERO)) {
          return true;
        }
        console.flush();
        return reader.next();
      } catch (TimeoutException e) {
        console.flush();
        console.note(describe(e, open) + "; still trying");
      }
    }
  }

  /** A reader throws one partition's failure, with those of others suppressed in it. */
  private String describe(KafkaException first, OpenCache open) {
    Throwable[] others = first.getSuppressed();
    return Stream.concat(Stream.of(first), Arrays.stream(others))
            .limit(MAX_FAILURES_NAMED)
            .map(failure -> ErrorLine.describe(selection.range.explain(open.cache(), failure)))
            .distinct()
            .collect(Collectors.joining("; "))
        + (others.length >= MAX_FAILURES_NAMED ? "; more partitions failed" : "");
  }
}
