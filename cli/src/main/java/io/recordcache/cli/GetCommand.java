package io.recordcache.cli;

import io.recordcache.RecordCache;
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
      "Print the records at given offsets.",
      "Without -o, they are read from standard input as 'partition offset' lines. Exit 1 if one is"
          + " absent."
    },
    footer = {
      "  recordcache get -b localhost:9092 -t orders -p 0 -o 42",
      "  recordcache get -b localhost:9092 -t orders -p 0 -o 7,19,-1 -J",
      "  recordcache get -F kcat.conf -t orders -f '%%k %%s\\n' < offsets.txt"
    })
final class GetCommand extends Subcommand {
  @Mixin SessionOptions options = new SessionOptions();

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
      converter = Position.Converter.class,
      description = "An offset, beginning, -N from the end, or s@TIME. Repeatable, or with commas.")
  List<Position> positions = new ArrayList<>();

  @Mixin OutputOptions output = new OutputOptions();

  @Override
  int run(Console console) throws IOException {
    RecordFormat format = output.format();
    if (positions.stream().anyMatch(position -> position.kind() == Position.Kind.END_TIME)) {
      throw new CommandException("-o e@ ends a range, which get does not take; use read");
    }
    try (Session session = options.openOrBypass(console)) {
      Lookups lookups = new Lookups(session.cache(), format, output.count, console);
      try {
        if (positions.isEmpty()) {
          lookUpInput(session, lookups, console);
        } else {
          lookUpPositions(session, lookups);
        }
      } catch (CommandException badLine) {
        lookups.finish();
        throw badLine;
      }
      lookups.finish();
      return lookups.allFound() ? DONE : NEGATIVE;
    }
  }

  private void lookUpPositions(Session session, Lookups lookups) throws IOException {
    if (partitionNumber == null && session.partitions().size() > 1) {
      throw new CommandException(
          options.topic + " has " + session.partitions().size() + " partitions; name one with -p");
    }
    RecordCache cache = session.cache();
    TopicPartition partition = session.partition(partitionNumber == null ? 0 : partitionNumber);
    for (Position position : positions) {
      lookups.add(partition, position.resolve(cache, partition, () -> cache.offsets(partition)));
    }
  }

  private void lookUpInput(Session session, Lookups lookups, Console console) throws IOException {
    TextLines lines = new TextLines("standard input", console.in());
    OffsetList list = new OffsetList(lines, options.topic, partitionNumber);
    for (String line; lookups.wantsMore() && (line = lines.next()) != null; ) {
      OffsetList.Entry entry = list.parse(line);
      if (entry != null) {
        TopicPartition partition;
        try {
          partition = session.partition(entry.partition());
        } catch (CommandException e) {
          throw lines.error(lines.number(), Failures.describe(e));
        }
        lookups.add(partition, entry.offset());
      }
      // Whoever types the lines, or writes the next after reading the answer, must not wait.
      if (!lines.ready()) {
        lookups.finish();
      }
    }
  }
}
