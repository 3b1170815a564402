package io.recordcache.pipeline;

import io.recordcache.RecordAddress;
import io.recordcache.pipeline.internal.support.ArgumentChecks;
import io.recordcache.pipeline.internal.support.ClientConfigs;
import io.recordcache.pipeline.internal.write.NonBlockingProducer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.jspecify.annotations.Nullable;

/**
 * Writes records to explicit partitions with {@code acks=all}, and says where each one went.
 *
 * <p>No call blocks. A call is admitted whole or refused at once, and each future ends within the
 * write timeout, with an address or a {@link WriteException}. One thread's writes to a partition
 * keep their order, unless the writer is {@linkplain RecordWriterBuilder#pipelined pipelined}; a
 * write that fails does not stop later ones.
 *
 * <p>Thread-safe. Keys, values and headers must not be changed until their future is done.
 * Cancelling a future does not cancel its write.
 */
public final class RecordWriter implements AutoCloseable {
  private final String topic;
  private final NonBlockingProducer producer;

  RecordWriter(String topic, NonBlockingProducer producer) {
    this.topic = topic;
    this.producer = producer;
  }

  /**
   * Starts to build a writer.
   *
   * @param config a producer's settings, without serializers
   * @param topic the topic of {@link #write(int, byte[], byte[])}
   */
  public static RecordWriterBuilder builder(Map<String, ?> config, String topic) {
    return new RecordWriterBuilder(new HashMap<>(config), ArgumentChecks.topic(topic));
  }

  /** As {@link #builder(Map, String)}. */
  public static RecordWriterBuilder builder(Properties config, String topic) {
    return builder(ClientConfigs.copyOf(config), topic);
  }

  /**
   * Writes a record to the default topic.
   *
   * @throws IllegalArgumentException if the partition is negative
   * @throws IllegalStateException if the writer is closed
   */
  public CompletableFuture<RecordAddress> write(
      int partition, byte @Nullable [] key, byte @Nullable [] value) {
    return write(new ProducerRecord<>(topic, partition, key, value));
  }

  /**
   * Writes a record, which may have headers, a timestamp and another topic.
   *
   * @throws IllegalArgumentException if it names no partition
   * @throws IllegalStateException if the writer is closed
   */
  public CompletableFuture<RecordAddress> write(ProducerRecord<byte[], byte[]> record) {
    return producer.write(record);
  }

  /**
   * Writes records in order. They are admitted together or not at all, but this is no transaction:
   * once admitted, each has its own outcome.
   *
   * @return a future for each record, in the same order
   * @throws IllegalArgumentException if one names no partition; none is then written
   * @throws IllegalStateException if the writer is closed
   */
  public List<CompletableFuture<RecordAddress>> writeAll(
      List<ProducerRecord<byte[], byte[]>> records) {
    return producer.writeAll(records);
  }

  /** The counts so far. It may be called after {@link #close}. */
  public WriterStats stats() {
    return new WriterStats(producer.counts());
  }

  /**
   * Refuses further calls, and waits until every admitted write has its outcome, which the write
   * timeout bounds. In a future's callback it does not wait, since the other futures are behind
   * that one. Closing twice is harmless.
   */
  @Override
  public void close() {
    producer.close();
  }
}
