package io.recordcache.pipeline;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.serialization.StringDeserializer;

/**
 * Copies a topic into a table, with marks in the same transaction. Runs inside a test, or as a
 * process of its own that the test kills.
 */
final class Worker implements Runnable {
  static final String TABLE = "CREATE TABLE copied (part INTEGER, record_offset BIGINT)";

  private final Map<String, Object> config;
  private final String topic;
  private final String url;
  private final Runnable onCommit;
  volatile boolean stopped;

  Worker(Map<String, Object> config, String topic, String url, Runnable onCommit) {
    this.config = config;
    this.topic = topic;
    this.url = url;
    this.onCommit = onCommit;
  }

  static void insert(Connection connection, Iterable<ConsumerRecord<String, String>> records)
      throws SQLException {
    try (PreparedStatement insert =
        connection.prepareStatement("INSERT INTO copied VALUES (?, ?)")) {
      for (ConsumerRecord<String, String> record : records) {
        insert.setInt(1, record.partition());
        insert.setLong(2, record.offset());
        insert.executeUpdate();
      }
    }
  }

  @Override
  public void run() {
    JdbcMarkStore store = MarkStore.jdbc(Database.dataSource(url), "copier");
    try (Source<String, String> source =
            Source.builder(config, new StringDeserializer(), new StringDeserializer())
                .topics(topic)
                .marks(store)
                .build();
        Connection connection = Database.begin(url)) {
      for (int polls = 0; !stopped; polls++) {
        ConsumerRecords<String, String> records = source.poll(Group.TICK);
        if (records.isEmpty()) {
          continue;
        }
        try {
          insert(connection, records);
          store.save(connection, source.marksOf(records));
          // Holds the transaction open for a moment, so that kills land inside it too.
          LockSupport.parkNanos(5_000_000);
          connection.commit();
          onCommit.run();
          // Seldom, so that the group's offsets are usually behind the marks.
          if (polls % 10 == 0) {
            source.commitMarks(source.marksOf(records));
          }
        } catch (FencedException e) {
          connection.rollback();
          source.rewind();
        }
      }
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Arguments: servers, group, protocol, topic, and a JDBC URL or the path of a mark file. */
  public static void main(String[] arguments) {
    ChildProcess.dieWithParent();
    Group.Protocol protocol = Group.Protocol.valueOf(arguments[2]);
    Map<String, Object> config = Group.config(arguments[0], arguments[1], protocol);
    if (protocol == Group.Protocol.CLASSIC) {
      config.put("session.timeout.ms", 3_000);
    }
    if (arguments[4].startsWith("jdbc:")) {
      new Worker(config, arguments[3], arguments[4], ChildProcess::sayReady).run();
      return;
    }
    // Leaves the group's offset at 3, the stored mark at 6 and the position at 10.
    MarkStore store = MarkStore.file(Path.of(arguments[4]));
    Source<String, String> source =
        Source.builder(config, new StringDeserializer(), new StringDeserializer())
            .topics(arguments[3])
            .marks(store)
            .build();
    List<ConsumerRecord<String, String>> records = Group.read(source, 10);
    source.commitMarks(List.of(source.markOf(records.get(2))));
    store.save(List.of(source.markOf(records.get(6))));
    ChildProcess.sayReady();
    while (true) {
      source.poll(Group.TICK);
    }
  }
}
