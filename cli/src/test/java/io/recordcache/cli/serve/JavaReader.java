package io.recordcache.cli.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

/** The program of {@link OtherClient#JAVA_3_4}. It may call only what that version has. */
final class JavaReader {
  private JavaReader() {}

  public static void main(String[] arguments) {
    String topic = arguments[1];
    int unfinished = Integer.parseInt(arguments[2]);
    String group = arguments[4];
    Map<String, Object> config = new HashMap<>();
    config.put("bootstrap.servers", arguments[0]);
    config.put("isolation.level", arguments[3]);
    config.put("auto.offset.reset", "earliest");
    config.put("fetch.max.wait.ms", 10);
    if (!group.isEmpty()) {
      config.put("group.id", group);
    }
    try (var consumer =
        new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      if (group.isEmpty()) {
        consumer.assign(
            IntStream.range(0, unfinished).mapToObj(n -> new TopicPartition(topic, n)).toList());
        consumer.assignment().forEach(each -> consumer.seek(each, Long.parseLong(arguments[5])));
      } else {
        consumer.subscribe(List.of(topic));
      }
      while (unfinished > 0) {
        for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofSeconds(1))) {
          System.out.println(line(record));
          unfinished -= "end".equals(record.key()) ? 1 : 0;
        }
      }
    }
  }

  private static String line(ConsumerRecord<String, String> record) {
    return "%d %d %d %s %s %s"
        .formatted(
            record.partition(),
            record.offset(),
            record.timestamp(),
            Objects.toString(record.key(), ""),
            Objects.toString(record.value(), ""),
            Arrays.stream(record.headers().toArray())
                .map(header -> header.key() + "=" + new String(header.value(), UTF_8))
                .collect(joining(",")));
  }
}
