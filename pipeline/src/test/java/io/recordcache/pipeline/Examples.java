package io.recordcache.pipeline;

import io.recordcache.RecordAddress;
import io.recordcache.RecordCache;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.serialization.StringDeserializer;

/** The code that docs/pipeline.md shows. */
final class Examples {
  private Examples() {}

  static byte[] write(
      Map<String, Object> config, String topic, RecordCache cache, byte[] key, byte[] value)
      throws Exception {
    try (RecordWriter writer = RecordWriter.builder(config, topic).build()) {
      RecordAddress at = writer.write(3, key, value).get();
      return cache.get(at.partition(), at.offset()).orElseThrow().value();
    }
  }

  static void copyExactlyOnce(
      Map<String, Object> config, String topic, DataSource database, BooleanSupplier running)
      throws SQLException {
    JdbcMarkStore marks = MarkStore.jdbc(database, "copier").createTableIfMissing();
    try (Source<String, String> source =
            Source.builder(config, new StringDeserializer(), new StringDeserializer())
                .topics(topic)
                .marks(marks)
                .build();
        Connection connection = database.getConnection()) {
      connection.setAutoCommit(false);
      while (running.getAsBoolean()) {
        ConsumerRecords<String, String> records = source.poll(Duration.ofMillis(100));
        try {
          insert(connection, records);
          marks.save(connection, source.marksOf(records));
          connection.commit();
          source.commitMarks(source.marksOf(records)); // only so that the group's lag is right
        } catch (FencedException e) {
          connection.rollback();
          source.rewind();
        }
      }
    }
  }

  private static void insert(Connection connection, ConsumerRecords<String, String> records)
      throws SQLException {
    Worker.insert(connection, records);
  }

  static void processInParallel(
      Map<String, Object> config,
      String topic,
      Path path,
      Consumer<ConsumerRecord<String, String>> orders,
      CountDownLatch shutdown)
      throws InterruptedException {
    try (Source<String, String> source =
            Source.builder(config, new StringDeserializer(), new StringDeserializer())
                .topics(topic)
                .marks(MarkStore.file(path))
                .build();
        VirtualPartitions<String, String> running =
            VirtualPartitions.over(source)
                .partitionBy(ConsumerRecord::key)
                .maxPartitions(16)
                .start(
                    () ->
                        partition -> {
                          for (ConsumerRecord<String, String> record : partition.records()) {
                            orders.accept(record);
                            partition.markAsConsumed(record);
                          }
                        })) {
      var unused = running.termination().whenComplete((none, failure) -> shutdown.countDown());
      shutdown.await();
    }
  }
}
