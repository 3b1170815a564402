package io.recordcache.pipeline;

import io.recordcache.pipeline.internal.group.Marks;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLDataException;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import javax.sql.DataSource;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.jspecify.annotations.Nullable;

/**
 * Marks in the table that {@link #DDL} creates. Saving them {@linkplain #save(Connection,
 * Collection) in the transaction} that holds their records' effects applies each record exactly
 * once.
 *
 * <p>Each row has a fence, which a {@link Source} raises whenever it is assigned the partition. A
 * save updates the row only under the fence that its mark was made with, so the database's own row
 * lock decides between an old owner's save and a new owner's claim.
 *
 * <p>Thread-safe. It holds no connection between calls, and closing it has no effect.
 */
public final class JdbcMarkStore implements MarkStore {
  private static final String TABLE = "recordcache_marks_v1";

  /** The table, for PostgreSQL and SQLite. Its name carries the version of its layout. */
  public static final String DDL =
      """
      CREATE TABLE IF NOT EXISTS recordcache_marks_v1 (
        name         VARCHAR(255) NOT NULL,
        topic        VARCHAR(249) NOT NULL,
        partition_id INTEGER      NOT NULL,
        fence        BIGINT       NOT NULL,
        last_offset  BIGINT,
        leader_epoch INTEGER,
        topic_id     VARCHAR(22),
        metadata     TEXT,
        PRIMARY KEY (name, topic, partition_id)
      )""";

  private static final String ROW = " WHERE name = ? AND topic = ? AND partition_id = ?";
  private static final String SELECT =
      "SELECT fence, last_offset, leader_epoch, topic_id, metadata FROM " + TABLE + ROW;
  private static final String INSERT =
      "INSERT INTO " + TABLE + " (name, topic, partition_id, fence) VALUES (?, ?, ?, 0)";
  private static final String RAISE = "UPDATE " + TABLE + " SET fence = fence + 1" + ROW;
  private static final String UPDATE =
      "UPDATE "
          + TABLE
          + " SET last_offset = ?, leader_epoch = ?, topic_id = ?, metadata = ?"
          + ROW
          + " AND fence = ?";

  /** The standard state, and the one that some databases give for any constraint. */
  private static final Set<String> DUPLICATE_KEY = Set.of("23505", "23000");

  private static final int MAX_NAME_LENGTH = 255;

  // A stalled former owner may hold a row's lock, and a claim runs inside the group join.
  private static final int CLAIM_TIMEOUT_SECONDS = 5;

  private final DataSource dataSource;
  private final String name;

  JdbcMarkStore(DataSource dataSource, String name) {
    this.dataSource = Objects.requireNonNull(dataSource, "dataSource");
    if (name.isEmpty() || name.length() > MAX_NAME_LENGTH) {
      throw new IllegalArgumentException(
          "name must have 1 to " + MAX_NAME_LENGTH + " characters: '" + name + "'");
    }
    this.name = name;
  }

  /**
   * Runs {@link #DDL}. Nothing else creates the table.
   *
   * @return this store
   */
  public JdbcMarkStore createTableIfMissing() {
    Work<Boolean> create =
        connection -> {
          try (Statement statement = connection.createStatement()) {
            return statement.execute(DDL);
          }
        };
    try {
      transact(create);
    } catch (SQLException e) {
      // PostgreSQL fails one of two members that create it at the same moment.
      run("create the table for", create);
    }
    return this;
  }

  /**
   * Saves marks in the connection's transaction, which it neither commits nor rolls back. If this
   * throws, roll back and call {@link Source#rewind}.
   *
   * @throws FencedException if a partition was claimed after its mark was made
   * @throws SQLDataException if the database will never take a mark, as PostgreSQL takes no NUL
   *     character in its metadata
   * @throws IllegalArgumentException if the connection is in auto-commit mode
   */
  public void save(Connection connection, Collection<Mark> marks) throws SQLException {
    if (connection.getAutoCommit()) {
      throw new IllegalArgumentException(
          "the connection has no transaction to join: call setAutoCommit(false) before writing");
    }
    for (Mark mark : Marks.highest(marks).values()) {
      if (update(connection, mark)) {
        continue;
      }
      if (mark.fence() != 0 || select(connection, mark.partition()) != null) {
        throw new FencedException(mark.partition());
      }
      execute(connection, INSERT, mark.partition());
      update(connection, mark);
    }
  }

  @Override
  public void save(Collection<Mark> marks) {
    if (!marks.isEmpty()) {
      run(
          "save",
          connection -> {
            save(connection, marks);
            return marks;
          });
    }
  }

  @Override
  public Map<TopicPartition, Mark> load(Collection<TopicPartition> partitions) {
    return run("load", connection -> select(connection, partitions, Row::mark));
  }

  @Override
  public Map<TopicPartition, Long> fences(Collection<TopicPartition> partitions) {
    return run("load", connection -> select(connection, partitions, Row::fence));
  }

  @Override
  public Map<TopicPartition, Long> claim(Collection<TopicPartition> partitions) {
    // Rows are locked in the order that save locks them, so the two cannot deadlock.
    Set<TopicPartition> ordered = new TreeSet<>(Marks.PARTITION_ORDER);
    ordered.addAll(partitions);
    return run(
        "claim",
        connection -> {
          for (TopicPartition partition : ordered) {
            if (execute(connection, RAISE, partition) == 0) {
              execute(connection, INSERT, partition);
              execute(connection, RAISE, partition);
            }
          }
          return select(connection, ordered, Row::fence);
        });
  }

  private boolean update(Connection connection, Mark mark) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(UPDATE)) {
      statement.setLong(1, mark.offset());
      statement.setObject(2, mark.leaderEpoch().orElse(null), Types.INTEGER);
      statement.setString(3, mark.topicId().map(Uuid::toString).orElse(null));
      statement.setString(4, mark.metadata().orElse(null));
      bindRow(statement, 5, mark.partition());
      statement.setLong(8, mark.fence());
      return statement.executeUpdate() > 0;
    } catch (SQLException e) {
      if (!refusesValue(e)) {
        throw e;
      }
      String why =
          mark.metadata().orElse("").indexOf('\0') >= 0
              ? ", whose metadata has a NUL character"
              : "";
      throw new SQLDataException(
          "the database refuses the mark " + mark + why + ": " + e.getMessage(),
          e.getSQLState(),
          e.getErrorCode(),
          e);
    }
  }

  /**
   * Whether the same values would be refused again: SQL's class 22 is bad data, 23 a broken
   * constraint and 54 a limit. A duplicate key is only another member's claim that came first.
   */
  private static boolean refusesValue(SQLException e) {
    String state = String.valueOf(e.getSQLState());
    return state.startsWith("22")
        || state.startsWith("54")
        || (state.startsWith("23") && !DUPLICATE_KEY.contains(state));
  }

  private int execute(Connection connection, String sql, TopicPartition partition)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setQueryTimeout(CLAIM_TIMEOUT_SECONDS);
      bindRow(statement, 1, partition);
      return statement.executeUpdate();
    }
  }

  private <T> Map<TopicPartition, T> select(
      Connection connection,
      Collection<TopicPartition> partitions,
      Function<Row, @Nullable T> column)
      throws SQLException {
    Map<TopicPartition, T> found = new HashMap<>();
    for (TopicPartition partition : partitions) {
      Optional.ofNullable(select(connection, partition))
          .map(column)
          .ifPresent(value -> found.put(partition, value));
    }
    return found;
  }

  private @Nullable Row select(Connection connection, TopicPartition partition)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(SELECT)) {
      bindRow(statement, 1, partition);
      try (ResultSet row = statement.executeQuery()) {
        return row.next() ? new Row(row.getLong("fence"), markIn(row, partition)) : null;
      } catch (IllegalArgumentException e) {
        throw new MarkStoreException(
            "the row of '"
                + name
                + "' for "
                + partition
                + " in "
                + TABLE
                + " is corrupt: "
                + e.getMessage(),
            e,
            false);
      }
    }
  }

  private static @Nullable Mark markIn(ResultSet row, TopicPartition partition)
      throws SQLException {
    long offset = row.getLong("last_offset");
    if (row.wasNull()) {
      return null;
    }
    Mark mark = Mark.of(partition, offset).withFence(row.getLong("fence"));
    int leaderEpoch = row.getInt("leader_epoch");
    if (!row.wasNull()) {
      mark = mark.withLeaderEpoch(leaderEpoch);
    }
    String topicId = row.getString("topic_id");
    if (topicId != null) {
      mark = mark.withTopicId(Uuid.fromString(topicId));
    }
    String metadata = row.getString("metadata");
    return metadata == null ? mark : mark.withMetadata(metadata);
  }

  private void bindRow(PreparedStatement statement, int first, TopicPartition partition)
      throws SQLException {
    statement.setString(first, name);
    statement.setString(first + 1, partition.topic());
    statement.setInt(first + 2, partition.partition());
  }

  private <T> T run(String verb, Work<T> work) {
    try {
      return transact(work);
    } catch (SQLException e) {
      String message = "cannot " + verb + " the marks of '" + name + "': " + e.getMessage();
      // SQL's class 42 is a missing table, column or right. SQLite has no such codes.
      if (String.valueOf(e.getSQLState()).startsWith("42") || message.contains("no such ")) {
        throw new MarkStoreException(
            message + " (JdbcMarkStore.DDL or createTableIfMissing() makes the table)", e, false);
      }
      throw new MarkStoreException(message, e, !refusesValue(e));
    }
  }

  private <T> T transact(Work<T> work) throws SQLException {
    try (Connection connection = dataSource.getConnection()) {
      boolean autoCommit = connection.getAutoCommit();
      connection.setAutoCommit(false);
      T result;
      try {
        result = work.apply(connection);
        connection.commit();
      } catch (SQLException | RuntimeException e) {
        try {
          connection.rollback();
          connection.setAutoCommit(autoCommit);
        } catch (SQLException another) {
          e.addSuppressed(another);
        }
        throw e;
      }
      connection.setAutoCommit(autoCommit);
      return result;
    }
  }

  private record Row(long fence, @Nullable Mark mark) {}

  private interface Work<T> {
    T apply(Connection connection) throws SQLException;
  }
}
