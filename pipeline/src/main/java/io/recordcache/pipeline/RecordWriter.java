package io.recordcache.pipeline;

import io.recordcache.RecordAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;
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
  private static final long BUSY_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
  private static final long IDLE_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /** How long closing waits for a caller's callback, which may be waiting for the closer. */
  private static final long CALLBACK_PATIENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final String topic;
  private final Producer<byte[], byte[]> producer;
  private final Admin admin;
  private final long timeoutNanos;
  private final Completions completions;
  private final WriteOutcomes outcomes;
  private final WriteBuffer buffer;
  private final WriteRoutes routes;
  private final Thread thread;

  /** Saves making and hashing one for each record. Any thread's value will do: it is checked. */
  private TopicPartition lastPartition;

  RecordWriter(
      String topic,
      Producer<byte[], byte[]> producer,
      Admin admin,
      long maxBufferedBytes,
      int maxRecordBytes,
      int timeoutMs) {
    this.topic = topic;
    this.producer = producer;
    this.admin = admin;
    this.timeoutNanos = TimeUnit.MILLISECONDS.toNanos(timeoutMs);
    this.completions = new Completions(maxBufferedBytes, maxRecordBytes);
    this.outcomes = completions.outcomes();
    this.buffer = completions.buffer();
    this.routes = new WriteRoutes(producer, admin, outcomes, timeoutMs);
    this.lastPartition = new TopicPartition(topic, 0);
    this.thread = Threads.named("writer", true).newThread(this::run);
  }

  /**
   * Starts to build a writer.
   *
   * @param config a producer's settings, without serializers
   * @param topic the topic of {@link #write(int, byte[], byte[])}
   */
  public static RecordWriterBuilder builder(Map<String, ?> config, String topic) {
    return new RecordWriterBuilder(new HashMap<>(config), Settings.topic(topic));
  }

  /** As {@link #builder(Map, String)}. */
  public static RecordWriterBuilder builder(Properties config, String topic) {
    return builder(Settings.copyOf(config), topic);
  }

  RecordWriter start() {
    thread.start();
    return this;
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
    PendingWrite write = pending(record);
    if (buffer.admit(write)) {
      send(write);
    }
    return write;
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
    PendingWrite[] writes = records.stream().map(this::pending).toArray(PendingWrite[]::new);
    if (buffer.admit(writes)) {
      for (PendingWrite write : writes) {
        send(write);
      }
    }
    return List.of(writes);
  }

  private PendingWrite pending(ProducerRecord<byte[], byte[]> record) {
    Integer partition = record.partition();
    if (partition == null) {
      throw new IllegalArgumentException("a record for " + record.topic() + " names no partition");
    }
    TopicPartition target = lastPartition;
    if (target.partition() != partition || !target.topic().equals(record.topic())) {
      target = new TopicPartition(record.topic(), partition);
      lastPartition = target;
    }
    return new PendingWrite(outcomes, target, record);
  }

  private void send(PendingWrite write) {
    if (routes.send(write)) {
      LockSupport.unpark(thread);
    }
  }

  /** The counts so far. It may be called after {@link #close}. */
  public WriterStats stats() {
    double sentBytes = 0;
    for (Metric metric : producer.metrics().values()) {
      MetricName name = metric.metricName();
      if (name.name().equals("byte-total")
          && name.group().equals("producer-topic-metrics")
          && metric.metricValue() instanceof Number total) {
        sentBytes += total.doubleValue();
      }
    }
    return outcomes.stats((long) sentBytes, buffer.bytes());
  }

  private void run() {
    while (!buffer.isClosed() || !buffer.isEmpty()) {
      buffer.expire(timeoutNanos);
      boolean backlog = routes.workOff();
      completions.watch();
      LockSupport.parkNanos(backlog || buffer.isClosed() ? BUSY_TICK_NANOS : IDLE_TICK_NANOS);
    }
    long closedAt = System.nanoTime();
    while (!completions.watch()
        && (completions.hasWaiting() || System.nanoTime() - closedAt < CALLBACK_PATIENCE_NANOS)) {
      LockSupport.parkNanos(BUSY_TICK_NANOS);
    }
    completions.close();
    try {
      producer.close(Duration.ZERO);
    } finally {
      admin.close(Duration.ZERO);
    }
  }

  /**
   * Refuses further calls, and waits until every admitted write has its outcome, which the write
   * timeout bounds. In a future's callback it does not wait, since the other futures are behind
   * that one. Closing twice is harmless.
   */
  @Override
  public void close() {
    buffer.close();
    LockSupport.unpark(thread);
    if (!completions.isCallback()) {
      Threads.join(thread);
    }
  }
}
