package io.recordcache.pipeline;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.errors.RecordDeserializationException;

/**
 * Deserializes a partition's records and chooses their virtual partitions. Only the consumer's
 * thread calls this, so deserializers and partitioners need not be thread-safe.
 */
final class Intake<K, V> {
  private final Tenure tenure;
  private final RecordDecoder<K, V> decoder;
  private final Processing<K, V> processing;
  private int keyless;

  Intake(Tenure tenure, RecordDecoder<K, V> decoder, Processing<K, V> processing) {
    this.tenure = tenure;
    this.decoder = decoder;
    this.processing = processing;
  }

  List<Delivery<K, V>> prepare(List<ConsumerRecord<byte[], byte[]>> records) {
    List<Delivery<K, V>> deliveries = new ArrayList<>(records.size());
    RuntimeException partitionerFailure = null;
    for (ConsumerRecord<byte[], byte[]> raw : records) {
      Delivery<K, V> delivery = new Delivery<>(raw);
      decode(delivery);
      if (delivery.record != null && processing.maxPartitions() > 1) {
        try {
          delivery.index = index(delivery.record, raw);
        } catch (RuntimeException e) {
          delivery.index = Delivery.UNSPLIT;
          partitionerFailure = partitionerFailure == null ? e : partitionerFailure;
        }
      }
      deliveries.add(delivery);
    }
    if (partitionerFailure != null) {
      processing.report(tenure.partition(), partitionerFailure);
    }
    return deliveries;
  }

  /** Gives the delivery a new key and value: a handler that failed may have changed the old. */
  void decode(Delivery<K, V> delivery) {
    try {
      delivery.record = decoder.decode(Objects.requireNonNull(delivery.raw), tenure);
      delivery.undecodable = null;
    } catch (RecordDeserializationException e) {
      delivery.record = null;
      delivery.undecodable = e;
    }
  }

  private int index(ConsumerRecord<K, V> record, ConsumerRecord<byte[], byte[]> raw) {
    Object key = processing.partitioner().apply(record);
    if (key == null) {
      keyless = (keyless + 1) % processing.maxPartitions();
      return keyless;
    }
    if (KeyHash.hashesContent(key)) {
      return KeyHash.bucket(key, processing.maxPartitions());
    }
    if (key == record.key()) {
      return KeyHash.bucket(raw.key(), processing.maxPartitions());
    }
    throw new IllegalArgumentException(
        "partitionBy returned a "
            + key.getClass().getName()
            + ", which does not override hashCode");
  }
}
