package io.recordcache.internal.serve;

import io.recordcache.internal.transport.Route;
import io.recordcache.internal.wire.Wire;
import io.recordcache.storage.PartitionKey;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.MetadataRequest;
import org.jspecify.annotations.Nullable;

/**
 * Each topic's name, id and leader epochs, which the cache needs and a fetch may lack. Every
 * connection has its own table, filled with its own login, and nothing in it is ever shown to a
 * client. Confined to the event loop.
 */
final class TopicRoutes {

  /** The first version of Metadata that can look a topic up by its id. */
  private static final short METADATA_BY_ID = 12;

  /** A topic that stays in doubt is not asked about more often than this. */
  private static final long MIN_REFRESH_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  /** With more than this, topics that the current fetch does not name are dropped. */
  private static final int MAX_IDLE_TOPICS = 256;

  private static final class Topic {
    final long askedAtNanos = System.nanoTime();
    String name = "";
    Uuid id = Uuid.ZERO_UUID;
    int partitionCount;

    /** Of the partitions that this connection's broker leads. */
    final Map<Integer, Integer> leaderEpochs = new HashMap<>();

    boolean refused;
    boolean inDoubt;
  }

  private final ClientLink broker;
  private final Consumer<PartitionKey> deleted;
  private final Map<TopicName, Topic> topics = new HashMap<>();
  private String clusterId = "";
  private int brokerId = -1;
  private boolean unsupported;

  /** One that tells {@code deleted} a partition of each topic that it finds deleted. */
  TopicRoutes(ClientLink broker, Consumer<PartitionKey> deleted) {
    this.broker = broker;
    this.deleted = deleted;
  }

  /** The broker that the cluster says is at this connection's address, or -1. */
  int brokerId() {
    return brokerId;
  }

  /** Whether the broker cannot look topics up by id, as before Kafka 3.1. */
  boolean isUnsupported() {
    return unsupported;
  }

  /** Gives each partition its route if it has one, first asking about topics that are in doubt. */
  CompletableFuture<?> assign(Collection<WantedPartition> wanted) {
    if (topics.size() > MAX_IDLE_TOPICS) {
      topics
          .keySet()
          .retainAll(wanted.stream().map(each -> each.topic).collect(Collectors.toSet()));
    }
    Set<TopicName> due = new LinkedHashSet<>();
    long now = System.nanoTime();
    for (WantedPartition each : wanted) {
      Topic topic = topics.get(each.topic);
      each.route = topic == null ? null : route(topic, each.request);
      if (topic == null
          || ((topic.inDoubt || each.route == null)
              && now - topic.askedAtNanos >= MIN_REFRESH_NANOS)) {
        due.add(each.topic);
      }
    }
    due.remove(new TopicName("", Uuid.ZERO_UUID));
    if (due.isEmpty() || unsupported) {
      return CompletableFuture.completedFuture(null);
    }
    return ask(due)
        .thenRun(
            () -> {
              for (WantedPartition each : wanted) {
                Topic topic = topics.get(each.topic);
                each.route = topic == null ? null : route(topic, each.request);
              }
            });
  }

  private @Nullable Route route(Topic topic, FetchRequestData.FetchPartition request) {
    Integer epoch = topic.leaderEpochs.get(request.partition());
    if (epoch == null
        || (request.currentLeaderEpoch() >= 0 && request.currentLeaderEpoch() != epoch)) {
      return null;
    }
    return new Route(key(topic, request.partition()), brokerId, epoch, topic.partitionCount);
  }

  private PartitionKey key(Topic topic, int partition) {
    return new PartitionKey(clusterId, topic.name, Wire.topicId(topic.id), partition);
  }

  /** Whether an error says that the broker knows no such topic. */
  static boolean isUnknownTopic(short errorCode) {
    return errorCode == Errors.UNKNOWN_TOPIC_ID.code()
        || errorCode == Errors.UNKNOWN_TOPIC_OR_PARTITION.code();
  }

  /** Whether the topic was unknown or forbidden. A broker waits for other partitions even so. */
  boolean wasRefused(TopicName name) {
    Topic topic = topics.get(name);
    return topic != null && topic.refused;
  }

  /** The topic's name if that is known, and otherwise its id. */
  String nameOf(TopicName asked) {
    Topic topic = topics.get(asked);
    return topic != null && !topic.name.isEmpty()
        ? topic.name
        : asked.isById() ? asked.id().toString() : asked.name();
  }

  /** Notes that a route has led to an error. */
  void doubt(TopicName name) {
    Topic topic = topics.get(name);
    if (topic != null) {
      topic.inDoubt = true;
    }
  }

  void clear() {
    topics.clear();
  }

  /** Asks about these topics now. */
  CompletableFuture<Void> ask(Set<TopicName> names) {
    MetadataRequestData request = new MetadataRequestData().setAllowAutoTopicCreation(false);
    for (TopicName name : names) {
      request
          .topics()
          .add(
              new MetadataRequestData.MetadataRequestTopic()
                  .setName(name.isById() ? null : name.name())
                  .setTopicId(name.id()));
    }
    return broker
        .send(
            new AbstractRequest.Builder<MetadataRequest>(
                ApiKeys.METADATA, METADATA_BY_ID, ApiKeys.METADATA.latestVersion()) {
              @Override
              public MetadataRequest build(short version) {
                return new MetadataRequest(request, version);
              }
            })
        .handle(
            (response, failure) -> {
              if (failure == null) {
                learn(names, (MetadataResponseData) response.responseBody().data());
              } else if (failure.getCause() instanceof UnsupportedVersionException) {
                unsupported = true;

              } else {
                throw new CompletionException(failure.getCause());
              }
              return null;
            });
  }

  private void learn(Set<TopicName> asked, MetadataResponseData response) {
    clusterId = Objects.requireNonNullElse(response.clusterId(), "");
    for (MetadataResponseData.MetadataResponseBroker each : response.brokers()) {
      if (broker.isConnectedTo(each.host(), each.port())) {
        brokerId = each.nodeId();
      }
    }
    Map<TopicName, @Nullable Topic> earlier = new HashMap<>();
    asked.forEach(name -> earlier.put(name, topics.put(name, new Topic())));
    boolean byId = asked.iterator().next().isById();
    for (MetadataResponseData.MetadataResponseTopic found : response.topics()) {
      String name = Objects.requireNonNullElse(found.name(), "");
      TopicName wanted =
          byId ? new TopicName("", found.topicId()) : new TopicName(name, Uuid.ZERO_UUID);
      Topic topic = topics.get(wanted);
      if (topic == null) {
        continue;
      }
      // A broker that has just started may not know a topic yet, but this one has led it.
      Topic known = earlier.get(wanted);
      if (known != null && !known.leaderEpochs.isEmpty() && isUnknownTopic(found.errorCode())) {
        deleted.accept(key(known, known.leaderEpochs.keySet().iterator().next()));
      }
      topic.refused = found.errorCode() != 0;
      topic.name = name;
      topic.id = found.topicId();
      topic.partitionCount = found.partitions().size();
      for (MetadataResponseData.MetadataResponsePartition partition : found.partitions()) {
        if (!topic.refused && brokerId >= 0 && partition.leaderId() == brokerId) {
          topic.leaderEpochs.put(partition.partitionIndex(), partition.leaderEpoch());
        }
      }
    }
  }
}
