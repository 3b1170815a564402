package io.recordcache.pipeline.internal.write;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.RecordAddress;
import io.recordcache.pipeline.WriteException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.header.Header;
import org.jspecify.annotations.Nullable;

/**
 * One record from admission to its outcome. It is also the caller's future and the producer's
 * callback, because a write is cheap enough for each allocation to show.
 */
final class PendingWrite extends CompletableFuture<RecordAddress> implements Callback {
  /** Covers the two lengths that frame a header. */
  private static final int HEADER_OVERHEAD_BYTES = 10;

  final TopicPartition partition;
  final long payloadBytes;

  /** What it takes of the buffer: no less than it takes of a request. */
  final long weight;

  private final WriteOutcomes outcomes;

  /** Null once the producer has it, or it has an outcome. */
  @Nullable ProducerRecord<byte[], byte[]> record;

  /** True only while it waits in a backlog, where just the writer's own thread can send it. */
  volatile boolean unsent;

  /** The producer's own future, once {@code send} has returned it. */
  @Nullable Future<RecordMetadata> sent;

  // These tell a callback from inside send, which means a refusal, from one on the I/O thread.
  private @Nullable Thread sender;
  private @Nullable Exception refusal;

  // Guarded by the lock of the outcomes.
  boolean settled;
  long offset;
  @Nullable WriteException failure;

  // Guarded by the buffer's lock.
  long admittedAt;
  @Nullable PendingWrite older;
  @Nullable PendingWrite newer;

  PendingWrite(
      WriteOutcomes outcomes, TopicPartition partition, ProducerRecord<byte[], byte[]> record) {
    this.outcomes = outcomes;
    this.partition = partition;
    this.record = record;
    long bytes = length(record.key()) + length(record.value());
    Header[] headers = record.headers().toArray();
    for (Header header : headers) {
      bytes += length(header.key().getBytes(UTF_8)) + length(header.value());
    }
    this.payloadBytes = bytes;
    this.weight =
        bytes
            + NonBlockingProducer.RECORD_OVERHEAD_BYTES
            + (long) HEADER_OVERHEAD_BYTES * headers.length;
  }

  private static long length(byte @Nullable [] bytes) {
    return bytes == null ? 0 : bytes.length;
  }

  /**
   * Hands the record to a producer that does not block.
   *
   * @return false if it lacks metadata or memory for now, and this must be tried again
   */
  boolean trySend(Producer<byte[], byte[]> producer) {
    ProducerRecord<byte[], byte[]> toSend = record;
    if (toSend == null) {
      return true;
    }
    refusal = null;
    sender = Thread.currentThread();
    try {
      sent = producer.send(toSend, this);
    } catch (InterruptException e) {
      return false;
    } catch (RuntimeException e) {
      // It may throw after it has queued the record, and then calls back as well.
      outcomes.fail(this, outcomes.errors.explain(partition, e, false));
      return true;
    } finally {
      sender = null;
    }
    Exception refused = refusal;
    if (refused instanceof TimeoutException) {
      return false;
    }
    record = null;
    if (refused != null) {
      outcomes.fail(this, outcomes.errors.explain(partition, refused, true));
    }
    return true;
  }

  @Override
  public void onCompletion(RecordMetadata metadata, @Nullable Exception exception) {
    if (exception == null) {
      outcomes.confirm(this, metadata.offset());
    } else if (sender == Thread.currentThread()) {
      refusal = exception;
    } else {
      outcomes.fail(this, outcomes.errors.explain(partition, exception, false));
    }
  }

  /** Tells the caller the outcome, and so runs whatever the caller chained to it. */
  void announce() {
    if (failure == null) {
      complete(new RecordAddress(partition, offset));
    } else {
      completeExceptionally(failure);
    }
  }
}
