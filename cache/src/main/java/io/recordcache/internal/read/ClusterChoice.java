package io.recordcache.internal.read;

import io.recordcache.NotCachedException;
import io.recordcache.internal.stored.StoredCluster;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Decides which stored cluster an offline cache reads a topic from.
 *
 * @param clusterId the cluster that the user named, whatever the addresses are
 */
record ClusterChoice(@Nullable String clusterId, List<String> bootstrapServers) {

  /**
   * The id of the cluster meant. Of clusters that share an address, as one that was made anew or
   * those behind a forwarded port do, the one last read through it counts.
   *
   * @param stored all clusters, newest first
   * @param holders the ids of those that have the topic; at least one
   * @throws NotCachedException if no cluster is meant, or several, or one that lacks the topic
   */
  String choose(String topic, List<StoredCluster> stored, Set<String> holders) {
    List<StoredCluster> holding = stored.stream().filter(c -> holders.contains(c.id())).toList();
    List<StoredCluster> meant;
    if (clusterId != null) {
      meant = stored.stream().filter(cluster -> cluster.id().equals(clusterId)).toList();
    } else if (bootstrapServers.isEmpty()) {
      meant = holding;
    } else {
      meant =
          stored.stream()
              .filter(cluster -> cluster.lastReadThrough(bootstrapServers) >= 0)
              .sorted(Comparator.comparingLong(c -> -c.lastReadThrough(bootstrapServers)))
              .toList();
      // A cache that only served attached consumers may have had no address to keep.
      if (meant.isEmpty() && holding.stream().allMatch(c -> c.addresses().isEmpty())) {
        meant = holding;
      }
    }
    if (meant.isEmpty()) {
      String asked =
          clusterId != null ? "cluster " + clusterId : String.join(",", bootstrapServers);
      throw refusal("Nothing is cached from " + asked, topic, holding);
    }
    List<String> chosen = new ArrayList<>();
    Set<String> addressesOfNewer = new HashSet<>();
    for (StoredCluster cluster : meant) {
      // An address that a cluster is no longer read through counts only if it was asked for.
      Set<String> addresses = new HashSet<>(cluster.addresses());
      bootstrapServers.stream().filter(cluster.usedAtMs()::containsKey).forEach(addresses::add);
      if (holders.contains(cluster.id()) && Collections.disjoint(addresses, addressesOfNewer)) {
        chosen.add(cluster.id());
      }
      addressesOfNewer.addAll(addresses);
    }
    if (chosen.size() > 1) {
      throw refusal("bootstrap.servers does not tell several clusters apart", topic, holding);
    }
    if (chosen.isEmpty()) {
      throw refusal(
          "Nothing of " + topic + " is cached from cluster " + meant.get(0), topic, holding);
    }
    return chosen.get(0);
  }

  private static NotCachedException refusal(
      String problem, String topic, List<StoredCluster> holding) {
    return new NotCachedException(
        "%s. To read %s, set offlineCluster to the id of a cluster that it is cached from: %s"
            .formatted(
                problem,
                topic,
                holding.stream().map(StoredCluster::toString).collect(Collectors.joining(", "))));
  }
}
