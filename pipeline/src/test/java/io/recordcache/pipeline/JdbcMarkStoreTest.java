package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class JdbcMarkStoreTest {
  private static final TopicPartition A = new TopicPartition("orders", 0);
  private static final TopicPartition B = new TopicPartition("orders", 1);

  @TempDir Path directory;
  private String url;

  private JdbcMarkStore open(Database database) throws SQLException {
    url = database.create(directory);
    Database.execute(url, JdbcMarkStore.DDL);
    return MarkStore.jdbc(Database.dataSource(url), "reader");
  }

  @ParameterizedTest
  @EnumSource
  void aSaveLivesAndDiesWithTheCallersTransaction(Database database) throws SQLException {
    JdbcMarkStore store = open(database);
    try (Connection connection = Database.begin(url)) {
      store.save(connection, List.of(Mark.of(A, 5)));
      connection.rollback();
      assertThat(store.load(List.of(A))).isEmpty();

      store.save(connection, List.of(Mark.of(A, 6)));
      connection.commit();
      assertThat(store.load(List.of(A))).containsValue(Mark.of(A, 6));

      connection.setAutoCommit(true);
      assertThatThrownBy(() -> store.save(connection, List.of(Mark.of(A, 7))))
          .hasMessageContaining("setAutoCommit");
    }
    assertThat(MarkStore.jdbc(Database.dataSource(url), "another").load(List.of(A))).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void aClaimFencesEarlierMarksAndIsNoMarkItself(Database database) throws SQLException {
    JdbcMarkStore store = open(database);
    assertThat(store.claim(List.of(A, B))).isEqualTo(Map.of(A, 1L, B, 1L));
    assertThat(store.claim(List.of(B))).isEqualTo(Map.of(B, 2L));
    assertThat(store.fences(List.of(A, B))).isEqualTo(Map.of(A, 1L, B, 2L));

    assertThatThrownBy(
            () -> store.save(List.of(Mark.of(A, 5).withFence(1), Mark.of(B, 5).withFence(1))))
        .isInstanceOfSatisfying(FencedException.class, e -> assertThat(e.partition()).isEqualTo(B));
    assertThatThrownBy(() -> store.save(List.of(Mark.of(A, 5))))
        .isInstanceOf(FencedException.class);
    assertThat(store.load(List.of(A, B))).isEmpty();

    store.save(List.of(Mark.of(B, 5).withFence(2)));
    assertThat(store.load(List.of(B)).get(B).fence()).isEqualTo(2);
  }

  @ParameterizedTest
  @EnumSource
  void aClaimCannotOvertakeASaveThatIsStillOpen(Database database) throws SQLException {
    JdbcMarkStore store = open(database);
    Mark mark = Mark.of(A, 5).withFence(store.claim(List.of(A)).get(A));
    try (Connection connection = Database.begin(url)) {
      store.save(connection, List.of(mark));
      assertThatThrownBy(() -> store.claim(List.of(A)))
          .isInstanceOfSatisfying(
              MarkStoreException.class, e -> assertThat(e.isRetriable()).isTrue());
      connection.commit();
    }
    assertThat(store.claim(List.of(A))).containsValue(2L);
    assertThat(store.load(List.of(A))).containsValue(mark);
  }

  @ParameterizedTest
  @EnumSource
  void theTableIsCreatedOnlyOnRequest(Database database) throws SQLException {
    JdbcMarkStore store = MarkStore.jdbc(Database.dataSource(database.create(directory)), "reader");
    assertThatThrownBy(() -> store.claim(List.of(A)))
        .hasMessageContaining("createTableIfMissing")
        .isInstanceOfSatisfying(
            MarkStoreException.class, e -> assertThat(e.isRetriable()).isFalse());
    store.createTableIfMissing().save(List.of(Mark.of(A, 1)));
    assertThat(store.createTableIfMissing().load(List.of(A))).containsValue(Mark.of(A, 1));
  }

  @ParameterizedTest
  @EnumSource
  void readsAVersion1RowAndRefusesADamagedOne(Database database) throws SQLException {
    JdbcMarkStore store = open(database);
    Database.execute(
        url,
        "INSERT INTO recordcache_marks_v1 (name, topic, partition_id, fence, last_offset, leader_epoch, topic_id, metadata)"
            + " VALUES ('reader', 'orders', 0, 4, 41, 7, 'AAAAAAAAAAEAAAAAAAAAAg', 'note'),"
            + " ('reader', 'orders', 1, 4, -9, NULL, NULL, NULL)");
    assertThat(store.load(List.of(A)))
        .containsValue(
            Mark.of(A, 41).withLeaderEpoch(7).withTopicId(new Uuid(1, 2)).withMetadata("note"));
    assertThatThrownBy(() -> store.load(List.of(B))).hasMessageContaining("is corrupt");
  }
}
