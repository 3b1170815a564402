package io.recordcache.testkit;

import java.math.BigDecimal;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;

/** Changes to a cluster's topics. Each method returns once its change is in effect. */
public final class Topics {
  /** The key of the records that {@link #compact} appends. */
  public static final String FILLER_KEY = "testkit-filler";

  private static final AtomicInteger NEXT_NAME = new AtomicInteger();

  private final KafkaCluster cluster;

  Topics(KafkaCluster cluster) {
    this.cluster = cluster;
  }

  /** A name that no other call in this JVM returns, for a topic, a group or a transaction. */
  public static String uniqueName(String prefix) {
    return prefix + "-" + NEXT_NAME.incrementAndGet();
  }

  /** Creates a topic of one partition, and returns that partition. */
  public TopicPartition createPartition() {
    return createPartition(Map.of());
  }

  /** Creates a topic of one partition with these topic settings, and returns that partition. */
  public TopicPartition createPartition(Map<String, String> settings) {
    return new TopicPartition(create(1, settings), 0);
  }

  /** Creates a topic with a replica on every broker, up to three, and returns its unique name. */
  public String create(int partitions) {
    return create(partitions, Map.of());
  }

  /** As {@link #create(int)}, with these topic settings. */
  public String create(int partitions, Map<String, String> settings) {
    short replicas = (short) Math.min(3, cluster.brokers().size());
    return create(new NewTopic(uniqueName("topic"), partitions, replicas).configs(settings));
  }

  /** Creates exactly this topic, waits until every leader serves, and returns its name. */
  public String create(NewTopic topic) {
    var created = cluster.admin().createTopics(List.of(topic));
    Uuid id = Wait.result(created.topicId(topic.name()));
    Wait.until(
        "the leaders of " + topic.name() + " serve",
        () -> {
          TopicDescription description = describe(topic.name());
          Map<TopicPartition, OffsetSpec> ends = new HashMap<>();
          for (TopicPartitionInfo info : description.partitions()) {
            ends.put(new TopicPartition(topic.name(), info.partition()), OffsetSpec.latest());
          }
          Wait.result(cluster.admin().listOffsets(ends).all());
          return description.topicId().equals(id);
        });
    return topic.name();
  }

  public TopicDescription describe(String topic) {
    var descriptions = Wait.result(cluster.admin().describeTopics(List.of(topic)).allTopicNames());
    return Objects.requireNonNull(descriptions.get(topic));
  }

  public boolean exists(String topic) {
    return Wait.result(cluster.admin().listTopics().names()).contains(topic);
  }

  /** Deletes a topic. A producer that used it and is still open may auto-create it again. */
  public void delete(String topic) {
    Wait.result(cluster.admin().deleteTopics(List.of(topic)).all());
    TopicPartition first = new TopicPartition(topic, 0);
    Wait.until(
        topic + " is gone",
        () ->
            !exists(topic)
                && cluster.brokers().stream()
                    .noneMatch(each -> each.isRunning() && Files.exists(each.logDirectory(first))));
  }

  /** Deletes a topic and creates an empty one with its name, replicas and settings. */
  public void recreate(String topic) {
    Map<Integer, List<Integer>> replicas = new HashMap<>();
    for (TopicPartitionInfo info : describe(topic).partitions()) {
      replicas.put(info.partition(), info.replicas().stream().map(Node::id).toList());
    }
    Map<String, String> settings = settings(topic);
    delete(topic);
    create(new NewTopic(topic, replicas).configs(settings));
  }

  /** The settings made on the topic itself. */
  public Map<String, String> settings(String topic) {
    var configs = Wait.result(cluster.admin().describeConfigs(List.of(resource(topic))).all());
    return configs.values().stream()
        .flatMap(config -> config.entries().stream())
        .filter(entry -> entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG)
        .collect(Collectors.toMap(ConfigEntry::name, ConfigEntry::value));
  }

  /** Changes these settings and keeps the others. */
  public void configure(String topic, Map<String, String> settings) {
    List<AlterConfigOp> changes = new ArrayList<>();
    settings.forEach(
        (name, value) ->
            changes.add(new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET)));
    Wait.result(cluster.admin().incrementalAlterConfigs(Map.of(resource(topic), changes)).all());
    Wait.until(
        topic + " has " + settings,
        () -> canonical(settings(topic)).entrySet().containsAll(canonical(settings).entrySet()));
  }

  /** A broker reports values as it parsed them: "0" as "0.0" for a ratio, "a, b" as "a,b". */
  private static Map<String, String> canonical(Map<String, String> settings) {
    Map<String, String> canonical = new HashMap<>(settings);
    canonical.replaceAll(
        (name, value) -> {
          String text = value.replace(" ", "").toLowerCase(Locale.ROOT);
          return text.matches("-?[0-9]*\\.?[0-9]+(e-?[0-9]+)?")
              ? new BigDecimal(text).stripTrailingZeros().toPlainString()
              : text;
        });
    return canonical;
  }

  /** Moves the log start up to {@code offset}. */
  public void deleteRecordsBefore(TopicPartition partition, long offset) {
    var request = Map.of(partition, RecordsToDelete.beforeOffset(offset));
    Wait.result(cluster.admin().deleteRecords(request).all());
  }

  /**
   * Compacts all that a partition with {@code cleanup.policy=compact} holds now. The cleaner spares
   * the active segment, so this first appends a record with {@link #FILLER_KEY} to begin a new one,
   * and returns its offset. A tombstone or marker goes in a later call, {@code delete.retention.ms}
   * after the first that saw it.
   */
  public long compact(TopicPartition partition) {
    return new Compaction(cluster, partition, () -> FILLER_KEY).run();
  }

  /**
   * As {@link #compact}, with fillers whose keys begin with {@link #FILLER_KEY} and never repeat.
   * The cleaner erases none of them, so they do not show that it has run.
   */
  public long compactQuietly(TopicPartition partition) {
    return new Compaction(cluster, partition, () -> uniqueName(FILLER_KEY)).run();
  }

  /** Compacts quietly until the leader has no record of a deleted key, not even its tombstone. */
  public void compactAway(TopicPartition partition, String key) {
    Wait.until(
        partition + " has no trace of " + key,
        () -> {
          compactQuietly(partition);
          return cluster.records().read(partition, IsolationLevel.READ_UNCOMMITTED).stream()
              .noneMatch(record -> key.equals(record.key()));
        });
  }

  public long startOffset(TopicPartition partition) {
    return offset(partition, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED);
  }

  /** The high watermark. */
  public long endOffset(TopicPartition partition) {
    return offset(partition, OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED);
  }

  public long lastStableOffset(TopicPartition partition) {
    return offset(partition, OffsetSpec.latest(), IsolationLevel.READ_COMMITTED);
  }

  /** Waits for the markers of ended transactions, which are written after a commit returns. */
  public void awaitNoOpenTransaction(TopicPartition partition) {
    Wait.until(
        partition + " has no open transaction",
        () -> lastStableOffset(partition) == endOffset(partition));
  }

  private long offset(TopicPartition partition, OffsetSpec spec, IsolationLevel isolation) {
    var result =
        cluster.admin().listOffsets(Map.of(partition, spec), new ListOffsetsOptions(isolation));
    return Wait.result(result.partitionResult(partition)).offset();
  }

  private static ConfigResource resource(String topic) {
    return new ConfigResource(ConfigResource.Type.TOPIC, topic);
  }
}
