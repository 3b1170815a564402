package io.recordcache.pipeline.internal.group;

import io.recordcache.pipeline.Mark;
import java.util.Collection;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** What the stores and the group member need of marks, beyond their public methods. */
public final class Marks {
  /** An order that all processes agree on, for the rows that they lock and the files they write. */
  public static final Comparator<TopicPartition> PARTITION_ORDER =
      Comparator.comparing(TopicPartition::topic).thenComparingInt(TopicPartition::partition);

  private Marks() {}

  /** The mark as Kafka counts: the next offset to read. */
  public static OffsetAndMetadata next(Mark mark) {
    return new OffsetAndMetadata(mark.offset() + 1, mark.leaderEpoch(), mark.metadata().orElse(""));
  }

  /** The highest mark of each partition, in {@link #PARTITION_ORDER}. Of equals, the last. */
  public static Map<TopicPartition, Mark> highest(Collection<Mark> marks) {
    Map<TopicPartition, Mark> highest = new TreeMap<>(PARTITION_ORDER);
    for (Mark mark : marks) {
      highest.merge(
          mark.partition(), mark, (held, given) -> given.offset() < held.offset() ? held : given);
    }
    return highest;
  }

  /** The mark as it would come back from a file: equal, but of no fence and no tenure. */
  static Mark detached(Mark mark) {
    Mark copy = Mark.of(mark.partition(), mark.offset());
    copy = mark.leaderEpoch().map(copy::withLeaderEpoch).orElse(copy);
    copy = mark.topicId().map(copy::withTopicId).orElse(copy);
    return mark.metadata().map(copy::withMetadata).orElse(copy);
  }
}
