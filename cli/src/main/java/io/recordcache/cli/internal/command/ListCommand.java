package io.recordcache.cli.internal.command;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toSet;

import com.fasterxml.jackson.core.JsonGenerator;
import io.recordcache.OffsetRange;
import io.recordcache.cli.internal.console.ByteSize;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.TimeSpan;
import io.recordcache.cli.internal.directory.CacheDirectory;
import io.recordcache.cli.internal.directory.Coverage;
import io.recordcache.cli.internal.directory.PartitionListing;
import io.recordcache.cli.internal.output.JsonFormat;
import io.recordcache.internal.stored.StoredCluster;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StoredRange;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "ls",
    description = {
      "Show what is cached.",
      "The bar spans the log as last seen: # is cached, + partly, . not at all."
    },
    footer = {"  recordcache ls", "  recordcache ls -t orders -J"})
public final class ListCommand extends Subcommand {
  private static final int BAR_WIDTH = 20;

  @Mixin CacheDirectory directory = new CacheDirectory();
  @Mixin PartitionFilter selection = new PartitionFilter();

  /** Nothing that is listed depends on it. It is accepted as in the commands that read. */
  @Option(names = "--compacted-max-age", converter = TimeSpan.class, hidden = true)
  @Nullable Duration compactedMaxAge;

  @Option(
      names = {"-J", "--json"},
      description = "One JSON document, with every range.")
  boolean json;

  @Override
  public int run(Console console) throws IOException {
    selection.check();
    List<PartitionListing> partitions = List.of();
    List<StoredCluster> clusters = List.of();
    long sizeInBytes = 0;
    if (directory.holdsCache(console)) {
      try (RecordStorage storage = directory.openReadOnly(console)) {
        partitions = PartitionListing.of(storage, selection.of(storage));
        clusters = StoredCluster.list(storage);
        sizeInBytes = storage.stats().sizeInBytes();
      }
    }
    long nowMs = System.currentTimeMillis();
    if (json) {
      printJson(partitions, sizeInBytes, nowMs, console);
    } else if (partitions.isEmpty()) {
      console.note(
          directory.nothingCached(console)
              + (selection.topics.isEmpty() ? "" : " for " + String.join(", ", selection.topics))
              + (selection.cluster == null ? "" : " from cluster " + selection.cluster));
    } else {
      printTable(partitions, clusters.size() > 1, nowMs, console);
      console.flush();
      console.note(
          ByteSize.format(sizeInBytes)
              + " in "
              + directory.path(console)
              + (clusters.size() > 1 ? ", from the clusters, newest first, " : ", from cluster ")
              + clusters.stream().map(StoredCluster::toString).collect(joining(", ")));
    }
    return DONE;
  }

  private static void printTable(
      List<PartitionListing> partitions, boolean namesClusters, long nowMs, Console console)
      throws IOException {
    Map<String, Set<String>> idsByName =
        partitions.stream()
            .collect(groupingBy(p -> p.key().topic(), mapping(PartitionListing::origin, toSet())));
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("TOPIC", "PARTITION", "COVERAGE", "SIZE", "AGE", "OFFSETS", "CLUSTER"));
    for (PartitionListing partition : partitions) {
      String topic = partition.key().topic();
      boolean ambiguous = idsByName.getOrDefault(topic, Set.of()).size() > 1;
      Coverage coverage = partition.coverage();
      rows.add(
          List.of(
              ambiguous ? topic + "@" + partition.origin() : topic,
              Integer.toString(partition.key().partition()),
              "[%s] %3s%%".formatted(coverage.bar(partition.log(), BAR_WIDTH), partition.percent()),
              ByteSize.format(coverage.sizeInBytes()),
              TimeSpan.format(Duration.ofMillis(partition.ageMs(nowMs))),
              Coverage.list(
                  coverage.ranges().stream().map(r -> new OffsetRange(r.from(), r.to())).toList()),
              partition.key().clusterId()));
    }
    int[] widths = new int[rows.get(0).size()];
    for (List<String> row : rows) {
      for (int column = 0; column < widths.length; column++) {
        widths[column] = Math.max(widths[column], row.get(column).length());
      }
    }
    String layout =
        "%%-%ss  %%%ss  %%-%ss  %%%ss  %%%ss  "
                .formatted(widths[0], widths[1], widths[2], widths[3], widths[4])
            + (namesClusters ? "%-" + widths[5] + "s  %s" : "%s");
    for (List<String> row : rows) {
      console.println(layout.formatted(row.toArray()));
    }
  }

  private void printJson(
      List<PartitionListing> partitions, long sizeInBytes, long nowMs, Console console)
      throws IOException {
    try (JsonGenerator out = JsonFormat.generator(console.out())) {
      out.writeStartObject();
      out.writeStringField("directory", directory.path(console).toString());
      out.writeNumberField("size_bytes", sizeInBytes);
      out.writeArrayFieldStart("partitions");
      for (PartitionListing partition : partitions) {
        writePartition(out, partition, nowMs);
      }
      out.writeEndArray();
      out.writeEndObject();
      out.writeRaw('\n');
    }
  }

  private static void writePartition(JsonGenerator out, PartitionListing partition, long nowMs)
      throws IOException {
    out.writeStartObject();
    out.writeStringField("topic", partition.key().topic());
    out.writeNumberField("partition", partition.key().partition());
    out.writeStringField("cluster_id", partition.key().clusterId());
    out.writeStringField("topic_id", partition.topicId());
    out.writeNumberField("log_start", partition.log().from());
    out.writeNumberField("log_end", partition.log().to());
    out.writeNumberField("cached_offsets", partition.cachedOffsets());
    out.writeNumberField("size_bytes", partition.coverage().sizeInBytes());
    out.writeNumberField("age_ms", partition.ageMs(nowMs));
    out.writeArrayFieldStart("ranges");
    for (StoredRange range : partition.coverage().ranges()) {
      out.writeStartObject();
      out.writeNumberField("from", range.from());
      out.writeNumberField("to", range.to());
      out.writeNumberField("size_bytes", range.sizeInBytes());
      out.writeEndObject();
    }
    out.writeEndArray();
    out.writeEndObject();
  }
}
