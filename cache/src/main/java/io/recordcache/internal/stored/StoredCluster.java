package io.recordcache.internal.stored;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import java.util.Arrays;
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
 * @param writtenAtMs when the latest of them was
 */
public record StoredCluster(String id, Set<String> addresses, long writtenAtMs) {

  /** All of a storage's clusters, the one last read first. */
  public static List<StoredCluster> list(RecordStorage storage) {
    Map<String, Set<String>> addresses = new HashMap<>();
    Map<String, Long> times = new HashMap<>();
    for (PartitionKey key : storage.partitions()) {
      PartitionState state = storage.readState(key);
      PartitionNotes notes = state == null ? null : PartitionNotes.decode(state.metadata());
      if (notes != null) {
        Set<String> known = addresses.computeIfAbsent(key.clusterId(), id -> new TreeSet<>());
        known.addAll(Arrays.asList(notes.bootstrapServers().split(",", -1)));
        known.remove("");
        times.merge(key.clusterId(), notes.writtenAtMs(), Math::max);
      }
    }
    return addresses.entrySet().stream()
        .map(e -> new StoredCluster(e.getKey(), e.getValue(), times.getOrDefault(e.getKey(), 0L)))
        .sorted(
            Comparator.comparingLong(StoredCluster::writtenAtMs)
                .reversed()
                .thenComparing(StoredCluster::id))
        .toList();
  }

  /** The id and the addresses, for messages. */
  @Override
  public String toString() {
    return addresses.isEmpty() ? id : id + " (" + String.join(",", addresses) + ")";
  }
}
