package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What every store does. */
class MarkStoreTest {
  private static final TopicPartition A = new TopicPartition("orders", 0);
  private static final TopicPartition B = new TopicPartition("orders", 1);

  @TempDir Path directory;

  private MarkStore open(String kind) throws SQLException {
    return switch (kind) {
      case "memory" -> MarkStore.inMemory();
      case "file" -> MarkStore.file(directory.resolve("marks"));
      default ->
          MarkStore.jdbc(Database.dataSource(Database.valueOf(kind).create(directory)), "reader")
              .createTableIfMissing();
    };
  }

  @ParameterizedTest
  @ValueSource(strings = {"memory", "file", "SQLITE", "POSTGRESQL"})
  void keepsEveryPartOfTheLastMarkSaved(String kind) throws SQLException {
    try (MarkStore store = open(kind)) {
      store.save(List.of());
      assertThat(store.load(List.of(A, B))).isEmpty();

      Mark full =
          Mark.of(A, 1L << 40)
              .withLeaderEpoch(0)
              .withTopicId(Uuid.randomUuid())
              .withMetadata("größe");
      store.save(List.of(full, Mark.of(A, 3), Mark.of(B, 0).withMetadata("")));
      assertThat(store.load(List.of(A))).isEqualTo(Map.of(A, full));

      store.save(List.of(Mark.of(A, 2)));
      assertThat(store.load(List.of(A, B)))
          .isEqualTo(Map.of(A, Mark.of(A, 2), B, Mark.of(B, 0).withMetadata("")));
    }
  }

  @Test
  void aMarkOfNoPossibleRecordIsRefused() {
    assertThatThrownBy(() -> Mark.of(A, -1)).hasMessageContaining("-1");
    assertThatThrownBy(() -> Mark.of(A, Long.MAX_VALUE)).hasMessageContaining("orders-0");
    assertThatThrownBy(() -> Mark.of(new TopicPartition("orders", -2), 0))
        .hasMessageContaining("-2");
    assertThatThrownBy(() -> Mark.of(A, 0).withLeaderEpoch(-1)).hasMessageContaining("leaderEpoch");
  }
}
