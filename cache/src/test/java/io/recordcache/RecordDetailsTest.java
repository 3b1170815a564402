package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.RecordSnapshot;
import io.recordcache.testkit.Transactions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What a cache tells about a record besides its contents: its topic's id, its epoch, its
 * transaction.
 */
class RecordDetailsTest extends OnSharedBroker {
  @Test
  void anAddressWithTheTopicsIdResolvesUntilTheTopicIsRecreated() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "old", 3);
    RecordAddress plain = new RecordAddress(partition, 1);
    try (RecordCache cache = trusting().build()) {
      Uuid oldId = cache.topicId(partition.topic());
      assertThat(oldId).isEqualTo(kafka.topics().describe(partition.topic()).topicId());
      assertThat(cache.get(plain).map(RecordSnapshot::of)).contains(second(partition));
      assertThat(cache.get(plain.withTopicId(oldId)).map(RecordSnapshot::of))
          .contains(second(partition));

      kafka.topics().recreate(partition.topic());
      kafka.records().write(partition, "new", 3);
      Uuid newId = cache.topicId(partition.topic());

      assertThat(newId).isEqualTo(kafka.topics().describe(partition.topic()).topicId());
      assertThat(cache.get(plain.withTopicId(oldId))).isEmpty();
      assertThat(cache.get(plain.withTopicId(newId)).map(RecordSnapshot::of))
          .contains(second(partition));
      assertThatThrownBy(() -> cache.topicId("no-such-topic"))
          .isInstanceOf(UnknownTopicOrPartitionException.class);
    }
  }

  private RecordSnapshot second(TopicPartition partition) {
    return kafka.records().read(partition, IsolationLevel.READ_COMMITTED).get(1);
  }

  @Test
  void anOfflineCacheGivesTheStoredTopicId() {
    SampleLog log = SampleLog.small();
    String topic = log.partition.topic();
    try (RecordCache cache = trusting().storage(RecordStorage.onDisk(scratch, 1 << 20)).build()) {
      cache.warm(log.partition, 0, 1);
    }
    try (RecordCache cache =
        trusting().storage(RecordStorage.onDisk(scratch, 1 << 20)).offline(true).build()) {
      assertThat(cache.topicId(topic)).isEqualTo(kafka.topics().describe(topic).topicId());
      assertThatThrownBy(() -> cache.topicId("other")).isInstanceOf(NotCachedException.class);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"CreateTime", "LogAppendTime"})
  void aReaderTellsWhatAConsumerDoes(String timestampType) {
    TopicPartition partition =
        kafka.topics().createPartition(Map.of("message.timestamp.type", timestampType));
    kafka.records().write(partition, "value", 3);
    try (RecordCache cache = trusting().build();
        RecordReader reader = cache.read(partition)) {
      assertThatThrownBy(reader::topicPartition).isInstanceOf(IllegalStateException.class);
      for (RecordSnapshot expected :
          kafka.records().read(partition, IsolationLevel.READ_COMMITTED)) {
        assertThat(reader.next()).isTrue();
        assertThat(reader.topicPartition()).isEqualTo(partition);
        assertThat(reader.leaderEpoch()).isPresent().isEqualTo(expected.leaderEpoch());
        assertThat(reader.timestampType())
            .isEqualTo(expected.timestampType())
            .hasToString(timestampType);
      }
      assertThat(reader.next()).isFalse();
    }
  }

  @Test
  void aFetchListsTheAbortedTransactionsOfItsBatches() {
    TopicPartition partition = kafka.topics().createPartition();
    try (Transactions transactions = kafka.records().transactions(partition)) {
      transactions
          .write("k", "0")
          .write("k", "1")
          .abort()
          .write("k", "3")
          .commit()
          .write("k", "5")
          .abort();
    }
    kafka.topics().awaitNoOpenTransaction(partition);
    try (RecordCache committed = trusting().build();
        RecordCache uncommitted = Caches.on(relay, IsolationLevel.READ_UNCOMMITTED).build()) {
      assertThat(abortedFrom(committed, partition, 0)).containsExactly(0L, 5L);
      assertThat(
              downloadedBy(
                  () -> {
                    assertThat(abortedFrom(committed, partition, 0)).containsExactly(0L, 5L);
                    assertThat(abortedFrom(committed, partition, 1)).containsExactly(1L, 5L);
                    assertThat(abortedFrom(committed, partition, 3)).containsExactly(5L);
                  }))
          .isZero();
      assertThat(abortedFrom(uncommitted, partition, 0)).isEmpty();
    }
  }

  private static List<Long> abortedFrom(RecordCache cache, TopicPartition partition, long offset) {
    FetchResult.Partition fetched =
        cache.fetch(FetchQuery.builder().add(partition, offset).build()).partition(partition);
    // The first batch's producer id, which is the only one in this log.
    long producerId = fetched.batches().getLong(43);
    List<Long> firstOffsets = new ArrayList<>();
    for (AbortedTransaction aborted : fetched.abortedTransactions()) {
      assertThat(aborted.producerId()).isEqualTo(producerId);
      firstOffsets.add(aborted.firstOffset());
    }
    return firstOffsets;
  }
}
