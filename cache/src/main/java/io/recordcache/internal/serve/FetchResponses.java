package io.recordcache.internal.serve;

import io.recordcache.AbortedTransaction;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Verdicts;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.wire.ClientCompat;
import io.recordcache.internal.wire.Wire;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.internal.BatchHeader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;

/** Turns the cache's replies into the response that a broker would have given. */
final class FetchResponses {
  private FetchResponses() {}

  /** A response outside any session, with each topic under both its name and its id. */
  static FetchResponseData of(Fetch fetch, List<Reply> replies) {
    Map<String, FetchResponseData.FetchableTopicResponse> topics = new LinkedHashMap<>();
    for (int i = 0; i < replies.size(); i++) {
      PartitionKey key = fetch.parts().get(i).route().key();
      topics
          .computeIfAbsent(
              key.topic(),
              name ->
                  new FetchResponseData.FetchableTopicResponse()
                      .setTopic(name)
                      .setTopicId(Wire.topicId(key)))
          .partitions()
          .add(partition(key, replies.get(i)));
    }
    return new FetchResponseData().setResponses(new ArrayList<>(topics.values()));
  }

  private static FetchResponseData.PartitionData partition(PartitionKey key, Reply reply) {
    Verdicts.Listed listed = Verdicts.list(reply.slices());
    FetchResponseData.PartitionData partition = withoutRecords(key, reply, listed);
    ClientCompat.setRecords(partition, records(listed.slices()));
    return partition;
  }

  /** A partition's answer, to which the caller adds the listed slices as its records. */
  static FetchResponseData.PartitionData withoutRecords(
      PartitionKey key, Reply reply, Verdicts.Listed listed) {
    FetchResponseData.PartitionData partition =
        new FetchResponseData.PartitionData()
            .setPartitionIndex(key.partition())
            .setErrorCode(reply.error() == null ? 0 : Errors.forException(reply.error()).code())
            .setLogStartOffset(reply.watermarks().logStart())
            .setLastStableOffset(reply.watermarks().lastStable())
            .setHighWatermark(reply.watermarks().high())
            .setPreferredReadReplica(reply.preferredReplica());
    for (AbortedTransaction aborted : listed.aborted()) {
      partition
          .abortedTransactions()
          .add(
              new FetchResponseData.AbortedTransaction()
                  .setProducerId(aborted.producerId())
                  .setFirstOffset(aborted.firstOffset()));
    }
    return partition;
  }

  /**
   * Deserializers are handed views of an uncompressed batch, and may write to them, so that is
   * always copied. A compressed batch is read by the codec alone.
   */
  private static ByteBuffer records(List<Slice> slices) {
    return slices.size() == 1 && isCompressed(slices.get(0).buffer())
        ? slices.get(0).buffer()
        : Slice.copyOf(slices);
  }

  /** Whether every batch is, apart from markers, which no deserializer sees. */
  private static boolean isCompressed(ByteBuffer batches) {
    byte[] array = batches.array();
    int end = batches.arrayOffset() + batches.limit();
    for (int at = batches.arrayOffset(); at < end; at += BatchHeader.sizeInBytes(array, at)) {
      if (BatchHeader.magic(array, at) < 2
          || (BatchHeader.codec(array, at) == 0 && !BatchHeader.isControl(array, at))) {
        return false;
      }
    }
    return true;
  }
}
