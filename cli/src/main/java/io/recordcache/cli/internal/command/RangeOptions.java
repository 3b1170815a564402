package io.recordcache.cli.internal.command;

import io.recordcache.OffsetRange;
import io.recordcache.ReadQuery;
import io.recordcache.RecordCache;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.input.NonNegative;
import io.recordcache.cli.internal.input.OffsetArgument;
import io.recordcache.cli.internal.input.OffsetArgument.Kind;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;
import picocli.CommandLine.Option;

/** Which offsets of which partitions. */
final class RangeOptions {
  @Option(
      names = {"-p", "--partition"},
      paramLabel = "N",
      split = ",",
      converter = NonNegative.Int.class,
      description = "Partitions, with commas. Default: all.")
  List<Integer> partitions = new ArrayList<>();

  @Option(
      names = {"-o", "--offset"},
      paramLabel = "WHERE",
      converter = OffsetArgument.Converter.class,
      description = {
        "Where to start: an offset, beginning (the default), end, -N from the end, or s@TIME. A"
            + " second -o e@TIME stops before that time. TIME is milliseconds, ISO 8601, or a time ago such as -15m."
      })
  List<OffsetArgument> positions = new ArrayList<>();

  @Option(
      names = "--to",
      paramLabel = "OFFSET",
      converter = NonNegative.class,
      description = "Stop before this offset.")
  long to = Long.MAX_VALUE;

  /** Refuses options that contradict each other, before anything is opened. */
  void check() {
    if (starts().size() > 1 || ends().size() > 1) {
      throw new CommandException("-o takes one start and one e@TIME; stop at an offset with --to");
    }
    OffsetArgument start = start();
    if (start.kind() == Kind.OFFSET && to < start.value()) {
      throw new CommandException("--to " + to + " lies before -o " + start.value());
    }
    if (start.kind() == Kind.START_TIME
        && ends().stream().anyMatch(e -> e.value() < start.value())) {
      throw new CommandException("the time of -o e@ lies before that of -o s@");
    }
  }

  boolean isEverything() {
    return partitions.isEmpty() && positions.isEmpty() && !hasEnd();
  }

  boolean hasEnd() {
    return to != Long.MAX_VALUE || !ends().isEmpty();
  }

  boolean hasTime() {
    return !ends().isEmpty() || start().kind() == Kind.START_TIME;
  }

  boolean startsAtAnOffset() {
    return start().kind() == Kind.OFFSET;
  }

  boolean startsAtTheEnd() {
    return start().kind() == Kind.FROM_END && start().value() == 0;
  }

  /** A query for the range of these partitions, which have their turns in this order. */
  ReadQuery.Builder query(List<TopicPartition> chosen) {
    ReadQuery.Builder query = ReadQuery.builder();
    chosen.forEach(query::partition);
    OffsetArgument start = start();
    switch (start.kind()) {
      case OFFSET -> chosen.forEach(partition -> query.from(partition, start.value()));
      case FROM_END -> query.fromEnd(start.value());
      case START_TIME -> query.from(Instant.ofEpochMilli(start.value()));
      default -> {}
    }
    ends().forEach(stop -> query.to(Instant.ofEpochMilli(stop.value())));
    if (to != Long.MAX_VALUE) {
      chosen.forEach(partition -> query.to(partition, to));
    }
    return query;
  }

  /** A failure in the command's words, if it is that retention has taken the offset of -o. */
  Throwable explain(RecordCache cache, Throwable failure) {
    if (failure instanceof OffsetOutOfRangeException outside && startsAtAnOffset()) {
      for (var place : outside.offsetOutOfRangePartitions().entrySet()) {
        if (place.getValue() == start().value()) {
          long logStart = cache.offsets(place.getKey()).from();
          return logStart > start().value() ? startIsGone(place.getKey(), logStart) : failure;
        }
      }
    }
    return failure;
  }

  private CommandException startIsGone(TopicPartition partition, long logStart) {
    return new CommandException(
        "%s starts at offset %s, so %s is gone; use -o beginning"
            .formatted(partition, logStart, start().value()));
  }

  List<TopicPartition> chosen(OpenCache open, List<String> topics) {
    List<TopicPartition> chosen = new ArrayList<>();
    for (String topic : topics) {
      if (partitions.isEmpty()) {
        chosen.addAll(open.partitions(topic));
      }
      partitions.stream().distinct().forEach(number -> chosen.add(open.partition(topic, number)));
    }
    return chosen;
  }

  /** The partition's range, ending no later than the log does now. */
  OffsetRange resolve(RecordCache cache, TopicPartition partition) {
    OffsetRange log = cache.offsets(partition);
    long from = start().resolve(cache, partition, () -> log);
    if (startsAtAnOffset() && from < log.from()) {
      throw startIsGone(partition, log.from());
    }
    long end = Math.min(to, log.to());
    for (OffsetArgument stop : ends()) {
      end = Math.min(end, stop.resolve(cache, partition, () -> log));
    }
    from = Math.max(from, log.from());
    return new OffsetRange(from, Math.max(from, end));
  }

  private OffsetArgument start() {
    return starts().isEmpty() ? OffsetArgument.BEGINNING : starts().get(0);
  }

  private List<OffsetArgument> starts() {
    return positions.stream().filter(position -> position.kind() != Kind.END_TIME).toList();
  }

  private List<OffsetArgument> ends() {
    return positions.stream().filter(position -> position.kind() == Kind.END_TIME).toList();
  }
}
