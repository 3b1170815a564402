package io.recordcache.internal.stored;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * A cluster of which a storage has partitions.
 *
 * @param addresses the bootstrap servers through which each of its partitions was last read
 * @param usedAtMs when it was last read through each of those, and through earlier ones
 * @param writtenAtMs when the latest of its partitions was read
 */
public record StoredCluster(
    String id, Set<String> addresses, Map<String, Long> usedAtMs, long writtenAtMs) {

  /** All of a storage's clusters, the one last read first. */
  public static List<StoredCluster> list(RecordStorage storage) {
    Map<String, Set<String>> addresses = new HashMap<>();
    Map<String, Map<String, Long>> uses = new HashMap<>();
    Map<String, Long> times = new HashMap<>();
    for (PartitionKey key : storage.partitions()) {
      PartitionState state = storage.readState(key);
      PartitionNotes notes = state == null ? null : PartitionNotes.decode(state.metadata());
      if (notes != null) {
        addresses.computeIfAbsent(key.clusterId(), id -> new TreeSet<>()).addAll(notes.addresses());
        Map<String, Long> used = uses.computeIfAbsent(key.clusterId(), id -> new HashMap<>());
        notes.usedAtMs().forEach((address, atMs) -> used.merge(address, atMs, Math::max));
        times.merge(key.clusterId(), notes.writtenAtMs(), Math::max);
      }
    }
    return addresses.entrySet().stream()
        .map(
            e ->
                new StoredCluster(
                    e.getKey(),
                    e.getValue(),
                    uses.getOrDefault(e.getKey(), Map.of()),
                    times.getOrDefault(e.getKey(), 0L)))
        .sorted(
            Comparator.comparingLong(StoredCluster::writtenAtMs)
                .reversed()
                .thenComparing(StoredCluster::id))
        .toList();
  }

  /** When it was last read through any of these servers; -1 if through none. */
  public long lastReadThrough(List<String> servers) {
    return servers.stream()
        .mapToLong(server -> usedAtMs.getOrDefault(server, -1L))
        .max()
        .orElse(-1);
  }

  /** The id and the addresses, for messages. */
  @Override
  public String toString() {
    return addresses.isEmpty() ? id : id + " (" + String.join(",", addresses) + ")";
  }
}
