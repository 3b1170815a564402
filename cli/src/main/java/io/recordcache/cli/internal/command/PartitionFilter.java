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
      description = "Only this topic. Default: all.")
  @Nullable String topic;

  @Option(
      names = {"-p", "--partition"},
      paramLabel = "N",
      split = ",",
      converter = NonNegative.Int.class,
      description = "Only these partitions of it, with commas.")
  List<Integer> partitions = new ArrayList<>();

  void check() {
    if (topic == null && !partitions.isEmpty()) {
      throw new CommandException("-p needs -t");
    }
  }

  List<PartitionKey> of(RecordStorage storage) {
    return storage.partitions().stream()
        .filter(key -> topic == null || key.topic().equals(topic))
        .filter(key -> partitions.isEmpty() || partitions.contains(key.partition()))
        .sorted(
            Comparator.comparing(PartitionKey::topic)
                .thenComparing(PartitionKey::clusterId)
                .thenComparing(PartitionKey::topicId)
                .thenComparingInt(PartitionKey::partition))
        .toList();
  }
}
