package io.recordcache.internal.serve;

import io.recordcache.internal.fetch.lease.Bypass;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.transport.Route;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.requests.FetchResponse;
import org.jspecify.annotations.Nullable;

/** One partition of a client's fetch, on its way to an answer. */
final class WantedPartition {
  record Key(TopicName topic, int partition) {}

  final TopicName topic;
  final FetchRequestData.FetchPartition request;

  /** Null if the cache cannot be asked. */
  @Nullable Route route;

  /** Why records would bypass the cache, if the broker's own answer had any. */
  Bypass bypass = Bypass.NOT_LEADER;

  FetchResponseData.@Nullable PartitionData answer;

  /** Set when the cache has found nothing wrong and nothing to send, but knows no watermarks. */
  boolean lacksOnlyWatermarks;

  WantedPartition(TopicName topic, FetchRequestData.FetchPartition request) {
    this.topic = topic;
    this.request = request;
  }

  Key key() {
    return new Key(topic, request.partition());
  }

  long offset() {
    return request.fetchOffset();
  }

  int maxBytes() {
    return request.partitionMaxBytes();
  }

  /** What the client relies on by its {@code last_fetched_epoch}, or null if it names none. */
  @Nullable EpochEnd claim() {
    return request.lastFetchedEpoch() < 0
        ? null
        : new EpochEnd(request.lastFetchedEpoch(), offset());
  }

  /** The client's own request for it, or one that asks only for the watermarks. */
  FetchRequestData.FetchPartition toRelay(boolean withoutRecords) {
    return withoutRecords ? request.duplicate().setPartitionMaxBytes(0) : request;
  }

  /** The error in its answer, or 0 if there is none yet. */
  short errorCode() {
    return answer == null ? 0 : answer.errorCode();
  }

  int recordBytes() {
    return answer == null ? 0 : FetchResponse.recordsSize(answer);
  }
}
