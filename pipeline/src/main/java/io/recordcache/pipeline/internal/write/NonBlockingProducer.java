package io.recordcache.pipeline.internal.write;

import io.recordcache.RecordAddress;
import io.recordcache.pipeline.internal.support.PipelineThreads;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.TopicPartition;

/**
 * A producer whose calls never block, and whose every write has an outcome within one timeout. It
 * keeps the promises that {@code RecordWriter} states. Thread-safe.
 *
 * <p>A write is admitted to the {@link WriteBuffer}, sent through {@link WriteBacklogs}, settled in
 * {@link WriteOutcomes} and announced by {@link Completions}. One thread of its own times writes
 * out, sends those that had to wait, and at the end closes the clients.
 */
public final class NonBlockingProducer implements AutoCloseable {
  /**
   * What a record weighs beyond its content. It covers Kafka's framing of the record and of its
   * batch, and bounds the number of empty records.
   */
  public static final int RECORD_OVERHEAD_BYTES = 128;

  private static final long BUSY_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
  private static final long IDLE_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /** How long closing waits for a caller's callback, which may be waiting for the closer. */
  private static final long CALLBACK_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final Producer<byte[], byte[]> producer;
  private final Admin admin;
  private final long timeoutNanos;
  private final Completions completions;
  private final WriteOutcomes outcomes;
  private final WriteBuffer buffer;
  private final WriteBacklogs backlogs;
  private final Thread thread;

  /**
   * The last write's partition, which saves making and hashing one for each record. Threads may
   * race on it, since it is compared with the record before it is used.
   */
  private TopicPartition lastPartition = new TopicPartition("", 0);

  public NonBlockingProducer(
      Producer<byte[], byte[]> producer,
      Admin admin,
      long maxBufferedBytes,
      int maxRecordBytes,
      int timeoutMs,
      WriteExceptionFactory errors) {
    this.producer = producer;
    this.admin = admin;
    this.timeoutNanos = TimeUnit.MILLISECONDS.toNanos(timeoutMs);
    this.completions = new Completions(maxBufferedBytes, maxRecordBytes, errors);
    this.outcomes = completions.outcomes();
    this.buffer = completions.buffer();
    this.backlogs = new WriteBacklogs(producer, admin, outcomes, timeoutMs);

    this.thread = PipelineThreads.named("writer", true).newThread(this::run);
  }

  public NonBlockingProducer start() {
    thread.start();
    return this;
  }

  public CompletableFuture<RecordAddress> write(ProducerRecord<byte[], byte[]> record) {
    PendingWrite write = pending(record);
    if (buffer.admit(write)) {
      send(write);
    }
    return write;
  }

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
    if (backlogs.send(write)) {
      LockSupport.unpark(thread);
    }
  }

  public WriteCounts counts() {
    double sentBytes = 0;
    for (Metric metric : producer.metrics().values()) {
      MetricName name = metric.metricName();
      if (name.name().equals("byte-total")
          && name.group().equals("producer-topic-metrics")
          && metric.metricValue() instanceof Number total) {
        sentBytes += total.doubleValue();
      }
    }
    return outcomes.counts((long) sentBytes, buffer.bytes());
  }

  private void run() {
    while (!buffer.isClosed() || !buffer.isEmpty()) {
      buffer.expire(timeoutNanos);
      boolean backlog = backlogs.workOff();
      backlogs.sweepIfDue(System.nanoTime());
      completions.watch();
      LockSupport.parkNanos(backlog || buffer.isClosed() ? BUSY_TICK_NANOS : IDLE_TICK_NANOS);
    }
    long closedAt = System.nanoTime();
    while (!completions.watch()
        && (completions.hasWaiting() || System.nanoTime() - closedAt < CALLBACK_WAIT_NANOS)) {
      LockSupport.parkNanos(BUSY_TICK_NANOS);
    }
    completions.close();
    try {
      producer.close(Duration.ZERO);
    } finally {
      admin.close(Duration.ZERO);
    }
  }

  @Override
  public void close() {
    buffer.close();
    LockSupport.unpark(thread);
    if (!completions.isCallback()) {
      PipelineThreads.join(thread);
    }
  }
}
