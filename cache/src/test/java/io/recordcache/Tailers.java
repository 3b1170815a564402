package io.recordcache;

import io.recordcache.testkit.RecordSnapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/** Consumers that are each polled by a thread of their own. Closing this does not close them. */
public final class Tailers implements AutoCloseable {
  /** One consumer's thread, which ends when it is stopped or a poll throws. */
  public static final class Tailer {
    public final List<RecordSnapshot> records = new CopyOnWriteArrayList<>();
    public final CompletableFuture<Void> ended = new CompletableFuture<>();
    private volatile boolean stopped;
    private volatile boolean positioned;

    private void run(KafkaConsumer<byte[], byte[]> consumer) {
      try {
        while (!stopped) {
          records.addAll(RecordSnapshot.ofAll(consumer.poll(Duration.ofMillis(100))));
          positioned = positioned || (!consumer.assignment().isEmpty() && hasPositions(consumer));
        }
        ended.complete(null);
      } catch (RuntimeException e) {
        ended.completeExceptionally(e);
      }
    }

    private static boolean hasPositions(KafkaConsumer<byte[], byte[]> consumer) {
      return consumer.assignment().stream().allMatch(each -> consumer.position(each) >= 0);
    }

    /** Returns once the consumer is no longer polled. */
    public void stop() {
      stopped = true;
      ended.exceptionally(failure -> null).join();
    }

    public List<RecordSnapshot> recordsOf(TopicPartition partition) {
      return records.stream()
          .filter(each -> partition.equals(new TopicPartition(each.topic(), each.partition())))
          .toList();
    }
  }

  private final List<Tailer> all = new ArrayList<>();

  /** Starts to poll a consumer that is subscribed or assigned. */
  public Tailer start(KafkaConsumer<byte[], byte[]> consumer) {
    Tailer tailer = new Tailer();
    all.add(tailer);
    Thread thread = new Thread(() -> tailer.run(consumer), "tailer-" + all.size());
    thread.setDaemon(true);
    thread.start();
    return tailer;
  }

  /** Waits until each has its partitions, and knows where to read them. */
  public void awaitPositions() {
    awaitAll(tailer -> tailer.positioned);
  }

  /** Waits until something holds of each that has not been stopped, and fails if a poll throws. */
  public void awaitAll(Predicate<Tailer> condition) {
    Polls.patiently()
        .until(
            () -> {
              List<Tailer> running = all.stream().filter(tailer -> !tailer.stopped).toList();
              running.forEach(tailer -> tailer.ended.getNow(null));
              return running.stream().allMatch(condition);
            });
  }

  @Override
  public void close() {
    all.forEach(tailer -> tailer.stopped = true);
    all.forEach(Tailer::stop);
  }
}
