package io.recordcache.internal.serve;

import io.recordcache.internal.fetch.compaction.ConsumerReplays;
import io.recordcache.internal.log.BatchValidator;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Verdicts;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.wire.ClientCompat;
import io.recordcache.internal.wire.Wire;
import io.recordcache.storage.PartitionKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.CorruptRecordException;
import org.apache.kafka.common.message.FetchResponseData;

/**
 * Shows the records of one relayed response to the replays that were given unchecked batches. A gap
 * in them may hide a tombstone, just as one in the cache's own downloads.
 */
final class RelayedGaps {
  private final ConsumerReplays replays;

  /** By both ways in which a fetch may name them, since a relayed partition may have no route. */
  private final Map<WantedPartition.Key, PartitionKey> atRisk = new HashMap<>();

  RelayedGaps(ConsumerReplays replays) {
    this.replays = replays;
    for (PartitionKey key : replays.atRisk()) {
      for (TopicName name :
          List.of(
              new TopicName(key.topic(), Uuid.ZERO_UUID), new TopicName("", Wire.topicId(key)))) {
        atRisk.put(new WantedPartition.Key(name, key.partition()), key);
      }
    }
  }

  /** The broker's answer, or the error that the client must be given in its place. */
  FetchResponseData.PartitionData orError(
      WantedPartition wanted, FetchResponseData.PartitionData answer) {
    PartitionKey key = atRisk.get(wanted.key());
    if (key == null) {
      return answer;
    }
    long offset = wanted.offset();
    for (Slice batches : soundBatches(key, offset, answer)) {
      ApiException error = replays.of(key, offset).pass(batches, offset);
      if (error != null) {
        return FetchResponses.withoutRecords(key, Reply.failed(error), Verdicts.list(List.of()));
      }
    }
    return answer;
  }

  private static List<Slice> soundBatches(
      PartitionKey key, long offset, FetchResponseData.PartitionData answer) {
    TopicPartition partition = new TopicPartition(key.topic(), key.partition());
    try {
      return BatchValidator.accept(partition, offset, ClientCompat.records(answer), List.of());
    } catch (CorruptRecordException e) {
      return List.of(); // The client will find that for itself, and get no further.
    }
  }
}
