package io.recordcache.cli.internal.command;

import io.recordcache.RecordCache;
import io.recordcache.RecordTable;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.input.NonNegative;
import io.recordcache.cli.internal.input.OffsetArgument;
import io.recordcache.cli.internal.input.OffsetList;
import io.recordcache.cli.internal.input.TextLines;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "get",
    description = {
      "Print the records at given offsets, or the latest of given keys.",
      "Without -o or -k, offsets are read from standard input as 'partition offset' lines. Exit 1"
          + " if a record is absent."
    },
    footer = {
      "  recordcache get -b localhost:9092 -t orders -p 0 -o 42",
      "  recordcache get -b localhost:9092 -t orders -p 0 -o 7,19,-1 -J",
      "  recordcache get -b localhost:9092 -t customers -k customer-17",
      "  recordcache get -b localhost:9092 -t customers -k - < keys.txt",
      "  recordcache get -F kcat.conf -t orders -f '%%k %%s\\n' < offsets.txt"
    })
public final class GetCommand extends Subcommand {
  private static final String STANDARD_INPUT = "-";

  @Mixin CacheOptions options = new CacheOptions();

  @Option(
      names = {"-p", "--partition"},
      paramLabel = "N",
      converter = NonNegative.Int.class,
      description = "The partition. With it, a line of input needs only an offset.")
  @Nullable Integer partitionNumber;

  @Option(
      names = {"-o", "--offset"},
      paramLabel = "WHERE",
      split = ",",
      converter = OffsetArgument.Converter.class,
      description = "An offset, beginning, -N from the end, or s@TIME. Repeatable, or with commas.")
  List<OffsetArgument> positions = new ArrayList<>();

  @Option(
      names = {"-k", "--key"},
      paramLabel = "KEY",
      description = "A key. Repeatable; - reads keys from standard input, one a line.")
  List<String> keys = new ArrayList<>();

  @Mixin OutputOptions output = new OutputOptions();

  @Override
  public int run(Console console) throws IOException {
    if (positions.stream().anyMatch(position -> position.kind() == OffsetArgument.Kind.END_TIME)) {
      throw new CommandException("-o e@ ends a range, which get does not take; use read");
    }
    if (options.topics().size() > 1) {
      throw new CommandException("get takes one topic; read takes several");
    }
    try (RecordPrinter printer = output.printer(options, console);
        KeyParser parser = output.keyParser(options, console)) {
      return keys.isEmpty()
          ? lookUpOffsets(printer, console)
          : lookUpKeys(parser, printer, console);
    }
  }

  private int lookUpOffsets(RecordPrinter printer, Console console) throws IOException {
    try (OpenCache open = options.openOrShare(console)) {
      PendingGets gets = new PendingGets(open.cache(), printer, output.count, console);
      try {
        if (positions.isEmpty()) {
          lookUpInput(open, gets, console);
        } else {
          lookUpPositions(open, gets);
        }
      } catch (CommandException badLine) {
        gets.finish();
        throw badLine;
      }
      gets.finish();
      return gets.allPrinted() ? DONE : NEGATIVE;
    }
  }

  private String topic() {
    return options.topics().get(0);
  }

  private int lookUpKeys(KeyParser parser, RecordPrinter printer, Console console)
      throws IOException {
    if (partitionNumber != null || !positions.isEmpty()) {
      throw new CommandException("get -k searches the whole topic; read -k takes -p and -o");
    }
    // A mistyped key must not cost the building of an index.
    keys.stream()
        .filter(key -> !key.equals(STANDARD_INPUT))
        .forEach(key -> parser.parse(topic(), key));
    try (OpenCache open = options.openOrShare(console);
        RecordTable<byte[], byte[]> table = open.table(topic())) {
      PendingKeys pending = new PendingKeys(table, printer, output.count, console);
      try {
        for (String key : keys) {
          if (key.equals(STANDARD_INPUT)) {
            lookUpInputKeys(parser, pending, console);
          } else {
            pending.add(key, parser.parse(topic(), key));
          }
        }
      } catch (CommandException badLine) {
        pending.finish();
        throw badLine;
      }
      pending.finish();
      return pending.allPrinted() ? DONE : NEGATIVE;
    }
  }

  private void lookUpInputKeys(KeyParser parser, PendingKeys pending, Console console)
      throws IOException {
    TextLines lines = new TextLines("standard input", console.in(), pending::finish);
    String topic = topic();
    for (String line; pending.wantsMore() && (line = lines.next()) != null; ) {
      if (!TextLines.strip(line).isEmpty()) {
        lines.requireText(lines.number(), line);
        byte[] key;
        try {
          key = parser.parse(topic, line);
        } catch (CommandException e) {
          throw lines.error(lines.number(), ErrorLine.describe(e));
        }
        pending.add(line, key);
      }
    }
  }

  private void lookUpPositions(OpenCache open, PendingGets gets) throws IOException {
    int partitions = open.partitions(topic()).size();
    if (partitionNumber == null && partitions > 1) {
      throw new CommandException(topic() + " has " + partitions + " partitions; name one with -p");
    }
    RecordCache cache = open.cache();
    TopicPartition partition =
        open.partition(topic(), partitionNumber == null ? 0 : partitionNumber);
    for (OffsetArgument position : positions) {
      gets.add(partition, position.resolveToRecord(cache, partition));
    }
  }

  private void lookUpInput(OpenCache open, PendingGets gets, Console console) throws IOException {
    TextLines lines = new TextLines("standard input", console.in(), gets::finish);
    String topic = topic();
    OffsetList list = new OffsetList(lines, topic, partitionNumber);
    for (OffsetList.Entry entry; gets.wantsMore() && (entry = list.next()) != null; ) {
      TopicPartition partition;
      try {
        partition = open.partition(topic, entry.partition());
      } catch (CommandException e) {
        throw list.error(ErrorLine.describe(e));
      }
      gets.add(partition, entry.offset());
    }
  }
}
