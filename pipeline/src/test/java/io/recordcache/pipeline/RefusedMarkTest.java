package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.pipeline.Group.Protocol;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.OffsetMetadataTooLarge;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Marks that a store or the group will never take, however often it is asked. */
class RefusedMarkTest {
  private static final TopicPartition A = new TopicPartition("orders", 0);
  private static final String NUL = "a\0b";

  /** Over the broker's {@code offset.metadata.max.bytes}. */
  private static final String LONG = "x".repeat(5_000);

  @TempDir Path directory;
  private String url;

  private JdbcMarkStore open(Database database) throws SQLException {
    url = database.create(directory);
    return MarkStore.jdbc(Database.dataSource(url), "reader").createTableIfMissing();
  }

  private static void assertFinal(Throwable failure, String... parts) {
    assertThat(failure)
        .hasMessageContainingAll(parts)
        .isInstanceOfSatisfying(
            MarkStoreException.class, e -> assertThat(e.isRetriable()).isFalse());
  }

  @Test
  void postgresRefusesANulForGoodAndTheErrorSaysWhereItIs() throws SQLException {
    JdbcMarkStore store = open(Database.POSTGRESQL);
    store.save(List.of(Mark.of(A, 1)));
    List<Mark> marks = List.of(Mark.of(A, 2).withMetadata(NUL));
    assertThatThrownBy(() -> store.save(marks))
        .satisfies(e -> assertFinal(e, "orders-0@2", "metadata", "NUL"));
    try (Connection connection = Database.begin(url)) {
      assertThatThrownBy(() -> store.save(connection, marks))
          .isInstanceOf(SQLException.class)
          .hasMessageContainingAll("orders-0@2", "metadata", "NUL");
    }
    assertThat(store.load(List.of(A))).containsValue(Mark.of(A, 1));
    assertThatThrownBy(() -> MarkStore.jdbc(Database.dataSource(url), NUL).claim(List.of(A)))
        .satisfies(e -> assertFinal(e, "cannot claim"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"ALTER metadata TYPE VARCHAR(3)", "ADD CHECK (metadata <> 'long')"})
  void aValueThatTheUsersOwnTableRefusesIsRefusedForGood(String change) throws SQLException {
    JdbcMarkStore store = open(Database.POSTGRESQL);
    Database.execute(url, "ALTER TABLE recordcache_marks_v1 " + change);
    assertThatThrownBy(() -> store.save(List.of(Mark.of(A, 2).withMetadata("long"))))
        .satisfies(e -> assertFinal(e, "orders-0@2"));
  }

  @Test
  void storesThatCanHoldANulStillDo() throws SQLException {
    Mark mark = Mark.of(A, 2).withMetadata(NUL);
    try (MarkStore file = MarkStore.file(directory.resolve("marks"))) {
      for (MarkStore store : List.of(file, open(Database.SQLITE))) {
        store.save(List.of(mark));
        assertThat(store.load(List.of(A))).containsValue(mark);
      }
    }
  }

  private static VirtualPartitions<String, String> marking(
      SourceBuilder<String, String> source, String metadata) {
    return Group.quick(source.build())
        .onFailure((partition, failure) -> {})
        .start(
            () -> partition -> partition.markAsConsumedSync(partition.records().get(0), metadata));
  }

  @Test
  void processingEndsWithAMarkThatTheStoreRefuses() throws SQLException {
    JdbcMarkStore store = open(Database.POSTGRESQL);
    Group group = new Group(Protocol.CONSUMER, 1).write(1);
    VirtualPartitions<String, String> running = marking(group.source().marks(store), NUL);
    assertThat(running.termination()).failsWithin(Group.TIMEOUT);
    assertThatThrownBy(running::close).cause().satisfies(e -> assertFinal(e, "NUL"));
    assertThat(group.committed()).isEqualTo(-1);
  }

  @ParameterizedTest
  @EnumSource
  void processingWithoutAStoreEndsWithAMarkThatTheGroupRefuses(Protocol protocol) {
    Group group = new Group(protocol, 1).write(1);
    VirtualPartitions<String, String> running = marking(group.source(), LONG);
    assertThat(running.termination()).failsWithin(Group.TIMEOUT);
    assertThatThrownBy(running::close).hasCauseInstanceOf(OffsetMetadataTooLarge.class);
    assertThat(group.committed()).isEqualTo(-1);
  }

  @ParameterizedTest
  @EnumSource
  void withAStoreTheGroupGetsTheOffsetWithoutMetadataThatItRefuses(Protocol protocol) {
    Group group = new Group(protocol, 1).write(1);
    ObservedStore store = new ObservedStore();
    try (VirtualPartitions<String, String> running = marking(group.source().marks(store), LONG)) {
      group.awaitCommitted(running, 1);
    }
    assertThat(store.saves).singleElement().extracting(Mark::metadata).isEqualTo(Optional.of(LONG));
  }
}
