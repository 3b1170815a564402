package io.recordcache;

import static org.assertj.core.api.Assertions.catchThrowable;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** A program that prints how a {@code get} fails. It takes a topic, then {@code name=value}s. */
final class FailingGet {
  static final String FAILED = "The get failed: ";

  private FailingGet() {}

  public static void main(String[] args) {
    Map<String, Object> config = new HashMap<>();
    for (String setting : List.of(args).subList(1, args.length)) {
      String[] pair = setting.split("=", 2);
      config.put(pair[0], pair[1]);
    }
    try (RecordCache cache = RecordCache.builder(config).build()) {
      System.out.println(
          FAILED + catchThrowable(() -> cache.get(new TopicPartition(args[0], 0), 0)));
    }
  }
}
