package io.recordcache.pipeline;

import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Takes a record that is being given up. It may be called for several partitions at once. */
@FunctionalInterface
public interface DeadLetterHandler {

  /**
   * Puts the record somewhere safe. If this returns the record counts as done; if it throws, the
   * record is retried.
   *
   * @param record the record as Kafka holds it, since it may be one that does not deserialize
   * @param cause its last failure
   */
  void giveUp(ConsumerRecord<byte[], byte[]> record, Throwable cause) throws Exception;
}
