package io.recordcache.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/** One forced pass of the log cleaner over a partition, watched in its leader's directory. */
final class Compaction {
  private static final String DEFAULT_SEGMENT_MS = Long.toString(Duration.ofDays(7).toMillis());

  private final KafkaCluster cluster;
  private final TopicPartition partition;
  private final Supplier<String> fillerKeys;
  private final Path log;

  Compaction(KafkaCluster cluster, TopicPartition partition, Supplier<String> fillerKeys) {
    this.cluster = cluster;
    this.partition = partition;
    this.fillerKeys = fillerKeys;
    this.log = cluster.leaders().of(partition).logDirectory(partition);
  }

  /** Returns the offset of the filler record that begins the new active segment. */
  long run() {
    Topics topics = cluster.topics();
    Map<String, String> settings = topics.settings(partition.topic());
    if (!settings.getOrDefault("cleanup.policy", "").contains("compact")) {
      throw new IllegalArgumentException(partition + " needs cleanup.policy=compact");
    }
    topics.configure(
        partition.topic(), Map.of("segment.ms", "1", "min.cleanable.dirty.ratio", "0"));
    AtomicLong filler = new AtomicLong();
    Wait.until(
        partition + " has rolled",
        () -> {
          filler.set(appendFiller());
          return Files.exists(log.resolve(String.format(Locale.ROOT, "%020d.log", filler.get())));
        });
    topics.configure(
        partition.topic(),
        Map.of("segment.ms", settings.getOrDefault("segment.ms", DEFAULT_SEGMENT_MS)));
    Wait.until(
        partition + " is compacted up to " + filler + " (an open transaction prevents that)",
        () -> cleanedUpTo() >= filler.get());
    return filler.get();
  }

  /** A segment's age is measured between record timestamps, so the filler's must be the latest. */
  private long appendFiller() {
    var latest = cluster.admin().listOffsets(Map.of(partition, OffsetSpec.maxTimestamp()));
    long timestamp =
        Math.max(
            System.currentTimeMillis(),
            Wait.result(latest.partitionResult(partition)).timestamp() + 2);
    byte[] key = fillerKeys.get().getBytes(UTF_8);
    var filler =
        new ProducerRecord<>(partition.topic(), partition.partition(), timestamp, key, new byte[0]);
    return cluster.records().write(Map.of(), List.of(filler)).get(0);
  }

  /** The cleaner's checkpoint has a line {@code topic partition offset} for each log it cleaned. */
  private long cleanedUpTo() {
    String prefix = partition.topic() + " " + partition.partition() + " ";
    try (Stream<String> lines = Files.lines(log.resolveSibling("cleaner-offset-checkpoint"))) {
      return lines
          .filter(line -> line.startsWith(prefix))
          .mapToLong(line -> Long.parseLong(line.substring(prefix.length())))
          .findFirst()
          .orElse(0);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
