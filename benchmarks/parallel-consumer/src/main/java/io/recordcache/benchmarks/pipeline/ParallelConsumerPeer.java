package io.recordcache.benchmarks.pipeline;

import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelConsumerOptions.ProcessingOrder;
import io.confluent.parallelconsumer.ParallelStreamProcessor;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringDeserializer;

/** Confluent's parallel-consumer in key order, on the kafka-clients that it is built for. */
final class ParallelConsumerPeer {
  private ParallelConsumerPeer() {}

  public static void main(String[] arguments) throws Exception {
    // A processor leaves threads behind when it is closed, which would keep this JVM alive.
    Thread.currentThread()
        .setUncaughtExceptionHandler(
            (thread, failure) -> {
              thread.getThreadGroup().uncaughtException(thread, failure);
              System.exit(1);
            });
    Trials.run(arguments, ParallelConsumerPeer::start);
    System.exit(0);
  }

  private static AutoCloseable start(Map<String, Object> config, String topic, Runnable handler) {
    ParallelStreamProcessor<String, byte[]> processor =
        ParallelStreamProcessor.createEosStreamProcessor(
            ParallelConsumerOptions.<String, byte[]>builder()
                .consumer(
                    new KafkaConsumer<>(
                        config, new StringDeserializer(), new ByteArrayDeserializer()))
                .ordering(ProcessingOrder.KEY)
                .maxConcurrency(Trials.THREADS)
                // Its default, 0, sizes the buffer as it goes.
                .messageBufferSize(Integer.getInteger("messageBufferSize", 0))
                .build());
    processor.subscribe(List.of(topic));
    processor.poll(context -> handler.run());
    return processor;
  }
}
