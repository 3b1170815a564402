package io.recordcache.benchmarks.table;

import io.recordcache.RecordCache;
import io.recordcache.benchmarks.fixture.ScratchDirectory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.QueryableStoreTypes;

/** Times, in nanoseconds, from making a client until it has answered its first lookup. */
final class Starts {

  private Starts() {}

  /** A table on a disk storage in this directory, which may hold an earlier one's index. */
  static long table(KeyedTopic topic, Path directory) {
    long start = System.nanoTime();
    try (RecordCache cache = topic.onDisk(directory)) {
      var unused = cache.table(topic.name()).get(topic.lastKey()).orElseThrow();
      return System.nanoTime() - start;
    }
  }

  /** A GlobalKTable with Streams' default store, which is RocksDB. */
  static long globalTable(KeyedTopic topic) throws IOException {
    try (ScratchDirectory state = new ScratchDirectory()) {
      long start = System.nanoTime();
      StreamsBuilder builder = new StreamsBuilder();
      builder.globalTable(
          topic.name(),
          Consumed.with(Serdes.ByteArray(), Serdes.ByteArray()),
          Materialized.as("store"));
      StreamsConfig config =
          new StreamsConfig(
              Map.of(
                  StreamsConfig.APPLICATION_ID_CONFIG, topic.name(),
                  StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, topic.bootstrap(),
                  StreamsConfig.STATE_DIR_CONFIG, state.path().toString(),
                  StreamsConfig.RECEIVE_BUFFER_CONFIG, -1));
      try (KafkaStreams streams = new KafkaStreams(builder.build(), config)) {
        streams.start(); // It returns once the store is restored.
        Objects.requireNonNull(
            streams
                .store(
                    StoreQueryParameters.fromNameAndType(
                        "store", QueryableStoreTypes.keyValueStore()))
                .get(topic.lastKey()));
        return System.nanoTime() - start;
      }
    }
  }
}
