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
      PendingGets gets = new PendingGets(printer, output.count, console);
      checkKeys(parser);
      try (OpenCache open = options.openOrShare(console)) {
        try {
          if (!keys.isEmpty()) {
            lookUpKeys(open, parser, gets, console);
          } else if (positions.isEmpty()) {
            lookUpInput(open, gets, console);
          } else {
            lookUpPositions(open, gets);
          }
        } catch (CommandException badLine) {
          gets.finish();
          throw badLine;
        }
        gets.finish();
      }
      return gets.allPrinted() ? DONE : NEGATIVE;
    }
  }

  private String topic() {
    return options.topics().get(0);
  }

  private void checkKeys(KeyParser parser) {
    if (!keys.isEmpty() && (partitionNumber != null || !positions.isEmpty())) {
      throw new CommandException("get -k searches the whole topic; read -k takes -p and -o");
    }
    // A mistyped key must not cost the building of an index.
    keys.stream()
        .filter(key -> !key.equals(STANDARD_INPUT))
        .forEach(key -> parser.parse(topic(), key));
  }

  /** The table closes with the cache, once the lookups have ended. */
  private void lookUpKeys(OpenCache open, KeyParser parser, PendingGets gets, Console console)
      throws IOException {
    RecordTable<byte[], byte[]> table = open.table(topic());
    for (String key : keys) {
      if (key.equals(STANDARD_INPUT)) {
        lookUpInputKeys(table, parser, gets, console);
      } else {
        gets.add(table, key, parser.parse(topic(), key));
      }
    }
  }

  private void lookUpInputKeys(
      RecordTable<byte[], byte[]> table, KeyParser parser, PendingGets gets, Console console)
      throws IOException {
    TextLines lines = new TextLines("standard input", console.in(), gets::finish);
    String topic = topic();
    for (String line; gets.wantsMore() && (line = lines.next()) != null; ) {
      if (!TextLines.strip(line).isEmpty()) {
        lines.requireText(lines.number(), line);
        byte[] key;
        try {
          key = parser.parse(topic, line);
        } catch (CommandException e) {
          throw lines.error(lines.number(), ErrorLine.describe(e));
        }
        gets.add(table, line, key);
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
      gets.add(cache, partition, position.resolveToRecord(cache, partition));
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
      gets.add(open.cache(), partition, entry.offset());
    }
  }
}
