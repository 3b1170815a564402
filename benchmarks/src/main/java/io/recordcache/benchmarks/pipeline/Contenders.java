package io.recordcache.benchmarks.pipeline;

import io.recordcache.benchmarks.runner.Child;
import io.recordcache.pipeline.Source;
import io.recordcache.pipeline.VirtualPartitions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** The contenders that run from {@code benchmarks.jar}. */
public final class Contenders implements Child.Task {
  /**
   * Takes the arguments of {@link Trials}, and then the number of virtual partitions, or 0 for a
   * plain consumer.
   */
  @Override
  public void run(List<String> arguments) throws Exception {
    int count = Integer.parseInt(arguments.get(4));
    Trials.run(
        arguments.toArray(String[]::new),
        count == 0
            ? Contenders::serial
            : (config, topic, handler) -> virtual(count, config, topic, handler));
  }

  private static AutoCloseable serial(Map<String, Object> config, String topic, Runnable handler) {
    config.put("enable.auto.commit", "true");
    AtomicBoolean stopped = new AtomicBoolean();
    CompletableFuture<?> loop =
        CompletableFuture.runAsync(
            () -> {
              try (var consumer =
                  new KafkaConsumer<>(
                      config, new StringDeserializer(), new ByteArrayDeserializer())) {
                consumer.subscribe(List.of(topic));
                while (!stopped.get()) {
                  consumer.poll(Duration.ofMillis(100)).forEach(record -> handler.run());
                }
              }
            });
    return () -> {
      stopped.set(true);
      loop.get();
    };
  }

  private static AutoCloseable virtual(
      int count, Map<String, Object> config, String topic, Runnable handler) {
    ExecutorService threads = Executors.newFixedThreadPool(Trials.THREADS);
    Source<String, byte[]> source =
        Source.builder(config, new StringDeserializer(), new ByteArrayDeserializer())
            .topics(topic)
            .build();
    VirtualPartitions<String, byte[]> running =
        VirtualPartitions.over(source)
            .maxPartitions(count)
            .executor(threads)
            .start(
                () ->
                    partition -> {
                      for (ConsumerRecord<String, byte[]> record : partition.records()) {
                        handler.run();
                        partition.markAsConsumed(record);
                      }
                    });
    return () -> {
      running.close();
      threads.shutdown();
    };
  }
}
