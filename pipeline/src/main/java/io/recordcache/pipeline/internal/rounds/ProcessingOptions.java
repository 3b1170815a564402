package io.recordcache.pipeline.internal.rounds;

import io.recordcache.pipeline.DeadLetterHandler;
import io.recordcache.pipeline.VirtualPartitionHandler;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How to process records: what a {@code VirtualPartitionsBuilder} was told.
 *
 * @param exactMetadata whether to commit the committed record's own metadata, and not the latest
 */
public record ProcessingOptions<K, V>(
    Supplier<? extends VirtualPartitionHandler<K, V>> handlers,
    Function<? super ConsumerRecord<K, V>, ? extends @Nullable Object> partitioner,
    int maxPartitions,
    HandlerExecutor executor,
    boolean manualMarking,
    boolean exactMetadata,
    long maxQueuedBytes,
    int minRoundRecords,
    long commitIntervalNanos,
    long drainNanos,
    long firstBackoffNanos,
    long maxBackoffNanos,
    int maxAttempts,
    @Nullable DeadLetterHandler deadLetters,
    BiConsumer<TopicPartition, Throwable> failureListener) {

  private static final Logger LOG = LoggerFactory.getLogger(ProcessingOptions.class);

  void report(TopicPartition partition, Throwable failure) {
    try {
      failureListener.accept(partition, failure);
    } catch (Throwable e) {
      LOG.error("The failure listener threw when told of {}", failure, e);
    }
  }
}
