package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.internal.support.AdminCalls;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.ListOffsetsResult.ListOffsetsResultInfo;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;

/**
 * Asks brokers about logs. It uses an admin client, because a consumer does not tell topic ids, and
 * because an attached cache must not be the one that answers.
 */
public final class LogInspector implements AutoCloseable {
  /** Bounds each wait inside a group join. What times out is tried again by a later poll. */
  static final int TIMEOUT_MS = 5_000;

  private final Admin admin;
  private final IsolationLevel isolation;

  public LogInspector(Admin admin, IsolationLevel isolation) {
    this.admin = admin;
    this.isolation = isolation;
  }

  /** Asks about all partitions at once. The function waits for one's answer, or throws for it. */
  Function<TopicPartition, LogState> inspect(Collection<TopicPartition> partitions) {
    Map<String, KafkaFuture<TopicDescription>> topics = new HashMap<>();
    for (TopicPartition partition : partitions) {
      topics.computeIfAbsent(
          partition.topic(), topic -> AdminCalls.describe(admin, topic, TIMEOUT_MS));
    }
    ListOffsetsResult starts =
        list(partitions, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED);
    ListOffsetsResult ends = list(partitions, OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED);
    return partition -> {
      Uuid topicId =
          AdminCalls.await(Objects.requireNonNull(topics.get(partition.topic()))).topicId();
      long start = AdminCalls.await(starts.partitionResult(partition)).offset();
      ListOffsetsResultInfo end = AdminCalls.await(ends.partitionResult(partition));
      return new LogState(
          Objects.requireNonNullElse(topicId, Uuid.ZERO_UUID),
          start,
          end.offset(),
          end.leaderEpoch());
    };
  }

  /** The offset that the spec names, or the end of what can be read if it names none. */
  long offset(TopicPartition partition, OffsetSpec spec) {
    long offset =
        AdminCalls.await(list(List.of(partition), spec, isolation).partitionResult(partition))
            .offset();
    return offset >= 0 || spec instanceof OffsetSpec.LatestSpec
        ? offset
        : offset(partition, OffsetSpec.latest());
  }

  private ListOffsetsResult list(
      Collection<TopicPartition> partitions, OffsetSpec spec, IsolationLevel level) {
    Map<TopicPartition, OffsetSpec> specs = new HashMap<>();
    partitions.forEach(partition -> specs.put(partition, spec));
    return admin.listOffsets(specs, new ListOffsetsOptions(level).timeoutMs(TIMEOUT_MS));
  }

  @Override
  public void close() {
    admin.close(Duration.ZERO);
  }
}
