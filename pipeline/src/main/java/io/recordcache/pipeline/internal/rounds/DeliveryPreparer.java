package io.recordcache.pipeline.internal.rounds;

import io.recordcache.pipeline.internal.group.PolledPartition;
import io.recordcache.pipeline.internal.group.RecordDecoder;
import io.recordcache.pipeline.internal.group.Tenure;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.errors.RecordDeserializationException;

/**
 * Deserializes a partition's records and chooses their virtual partitions. Only the consumer's
 * thread calls this, so deserializers and partitioners need not be thread-safe.
 */
final class DeliveryPreparer<K, V> {
  private final Tenure tenure;
  private final RecordDecoder<K, V> decoder;
  private final ProcessingOptions<K, V> options;
  private int keyless;

  DeliveryPreparer(Tenure tenure, RecordDecoder<K, V> decoder, ProcessingOptions<K, V> options) {
    this.tenure = tenure;
    this.decoder = decoder;
    this.options = options;
  }

  List<Delivery<K, V>> prepare(PolledPartition polled) {
    List<Delivery<K, V>> deliveries = new ArrayList<>(polled.records().size());
    for (ConsumerRecord<byte[], byte[]> raw : polled.records()) {
      Delivery<K, V> delivery = new Delivery<>(raw);
      delivery.gapAfter = polled.gapAfter(deliveries.size());
      decode(delivery);
      deliveries.add(delivery);
    }
    partition(deliveries);
    return deliveries;
  }

  /** Gives the records of a retry new keys and values: a failed handler may have changed them. */
  void renew(List<Delivery<K, V>> retried) {
    boolean recovered = false;
    for (Delivery<K, V> delivery : retried) {
      boolean failedBefore = delivery.record == null;
      decode(delivery);
      recovered |= failedBefore && delivery.record != null;
    }
    if (recovered) {
      recoverAfter(retried.get(retried.size() - 1));
    }
  }

  /**
   * A deserializer that was down, for want of its schema registry say, has failed on all that was
   * polled meanwhile. Each of those records would otherwise cost a round, a report and a backoff.
   */
  private void recoverAfter(Delivery<K, V> last) {
    List<Delivery<K, V>> recovered = new ArrayList<>();
    for (Delivery<K, V> waiting = last.next; waiting != null; waiting = waiting.next) {
      if (waiting.record == null) {
        decode(waiting);
        if (waiting.record == null) {
          break; // It may be down again, and slow to say so.
        }
        recovered.add(waiting);
      }
    }
    partition(recovered);
  }

  private void partition(List<Delivery<K, V>> deliveries) {
    Throwable failure = null;
    for (Delivery<K, V> delivery : deliveries) {
      if (delivery.record != null && options.maxPartitions() > 1) {
        try {
          delivery.index = index(delivery.record, Objects.requireNonNull(delivery.raw));
        } catch (Throwable e) {
          delivery.index = Delivery.UNSPLIT;
          failure = failure == null ? e : failure;
        }
      }
    }
    if (failure != null) {
      options.report(tenure.partition(), failure);
    }
  }

  private void decode(Delivery<K, V> delivery) {
    try {
      delivery.record =
          decoder.decode(Objects.requireNonNull(delivery.raw), tenure, delivery.gapAfter);
      delivery.undecodable = null;
    } catch (RecordDeserializationException e) {
      delivery.record = null;
      delivery.undecodable = e;
    }
  }

  private int index(ConsumerRecord<K, V> record, ConsumerRecord<byte[], byte[]> raw) {
    Object key = options.partitioner().apply(record);
    if (key == null) {
      keyless = (keyless + 1) % options.maxPartitions();
      return keyless;
    }
    if (VirtualPartitioner.hashesContent(key)) {
      return VirtualPartitioner.bucket(key, options.maxPartitions());
    }
    if (key == record.key()) {
      return VirtualPartitioner.bucket(raw.key(), options.maxPartitions());
    }
    throw new IllegalArgumentException(
        "partitionBy returned a "
            + key.getClass().getName()
            + ", which does not override hashCode");
  }
}
