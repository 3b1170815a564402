package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.input.NonNegative;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which of the stored partitions. */
final class PartitionFilter {
  @Option(
      names = {"-t", "--topic"},
      paramLabel = "TOPIC",
      split = ",",
      description = "Only these topics. Repeatable, or with commas. Default: all.")
  List<String> topics = new ArrayList<>();

  @Option(
      names = {"-p", "--partition"},
      paramLabel = "N",
      split = ",",
      converter = NonNegative.Int.class,
      description = "Only these partitions of them, with commas.")
  List<Integer> partitions = new ArrayList<>();

  @Option(names = "--cluster", paramLabel = "ID", description = "Only this cluster's topics.")
  @Nullable String cluster;

  void check() {
    if (topics.isEmpty() && !partitions.isEmpty()) {
      throw new CommandException("-p needs -t");
    }
  }

  boolean matches(PartitionKey key) {
    return (cluster == null || cluster.equals(key.clusterId()))
        && (topics.isEmpty() || topics.contains(key.topic()))
        && (partitions.isEmpty() || partitions.contains(key.partition()));
  }

  List<PartitionKey> of(RecordStorage storage) {
    return storage.partitions().stream()
        .filter(this::matches)
        .sorted(
            Comparator.comparing(PartitionKey::topic)
                .thenComparing(PartitionKey::clusterId)
                .thenComparing(PartitionKey::topicId)
                .thenComparingInt(PartitionKey::partition))
        .toList();
  }
}
