package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32C;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FileMarkStoreTest {
  private static final TopicPartition FIRST = new TopicPartition("orders", 0);
  private static final TopicPartition FOURTH = new TopicPartition("orders", 3);
  private static final Map<TopicPartition, Mark> FIXTURE =
      Map.of(
          FIRST, Mark.of(FIRST, 0),
          FOURTH,
              Mark.of(FOURTH, 5_000_000_000L)
                  .withLeaderEpoch(7)
                  .withTopicId(new Uuid(1, 2))
                  .withMetadata("größe"));

  private Path file;
  private byte[] version1;

  @BeforeEach
  void readFixture(@TempDir Path directory) throws IOException {
    file = directory.resolve("marks");
    try (InputStream in = FileMarkStoreTest.class.getResourceAsStream("version-1.marks")) {
      version1 = in.readAllBytes();
    }
  }

  private Map<TopicPartition, Mark> reopen() {
    try (MarkStore store = MarkStore.file(file)) {
      return store.load(FIXTURE.keySet());
    }
  }

  @Test
  void readsVersion1() throws IOException {
    Files.write(file, version1);
    assertThat(reopen()).isEqualTo(FIXTURE);
  }

  @Test
  void writesVersion1() {
    try (MarkStore store = MarkStore.file(file)) {
      store.save(List.of(FIXTURE.get(FOURTH)));
      store.save(List.of(FIXTURE.get(FIRST)));
    }
    assertThat(file).hasBinaryContent(version1);
  }

  @Test
  void anyChangedByteOrCutIsAnErrorThatLeavesTheFileAlone() throws IOException {
    for (int at = 0; at < version1.length; at++) {
      byte[] changed = version1.clone();
      changed[at] ^= 0x10;
      for (byte[] damaged : List.of(changed, Arrays.copyOf(version1, at))) {
        Files.write(file, damaged);
        assertThatThrownBy(this::reopen)
            .isInstanceOf(MarkStoreException.class)
            .hasMessageContaining("is corrupt");
        assertThat(file).hasBinaryContent(damaged);
      }
    }
  }

  @ParameterizedTest
  @CsvSource({
    "4, 2, has format version 2",
    "8, 3, mark 2 is malformed",
    "8, 1, follow its last mark",
    "12, 2000000000, mark 0 is malformed"
  })
  void aSoundChecksumDoesNotExcuseOtherContent(int at, int value, String message)
      throws IOException {
    CRC32C crc = new CRC32C();
    ByteBuffer.wrap(version1).putInt(at, value);
    crc.update(version1, 0, version1.length - 4);
    ByteBuffer.wrap(version1).putInt(version1.length - 4, (int) crc.getValue());
    Files.write(file, version1);
    assertThatThrownBy(this::reopen).hasMessageContaining(message);
  }

  @Test
  void hasOneUserAtATimeUnderAnyName() throws IOException {
    Files.write(file, version1);
    Path link = Files.createSymbolicLink(file.resolveSibling("link"), file);
    MarkStore store = MarkStore.file(file);
    assertThatThrownBy(() -> MarkStore.file(link)).hasMessageContaining("in use");
    store.close();
    store.close();
    assertThatThrownBy(() -> store.save(FIXTURE.values())).hasMessageContaining("closed");
    assertThat(reopen()).isEqualTo(FIXTURE);
  }

  @Test
  void aSaveThatStoppedBeforeItsRenameIsForgotten() throws IOException {
    Files.write(file, version1);
    Path leftover = Files.write(file.resolveSibling("marks.tmp"), Arrays.copyOf(version1, 20));
    assertThat(reopen()).isEqualTo(FIXTURE);
    assertThat(leftover).doesNotExist();
  }

  @Test
  void aFailedSaveChangesNothing() throws IOException {
    Files.write(file, version1);
    try (MarkStore store = MarkStore.file(file)) {
      Files.createDirectory(file.resolveSibling("marks.tmp"));
      assertThatThrownBy(() -> store.save(List.of(Mark.of(FIRST, 9))))
          .isInstanceOf(MarkStoreException.class);
      assertThat(store.load(FIXTURE.keySet())).isEqualTo(FIXTURE);
    }
    assertThat(file).hasBinaryContent(version1);
  }

  @Test
  void anInterruptedThreadCanStillSave() {
    try (MarkStore store = MarkStore.file(file)) {
      Thread.currentThread().interrupt();
      try {
        store.save(FIXTURE.values());
      } finally {
        assertThat(Thread.interrupted()).isTrue();
      }
    }
    assertThat(reopen()).isEqualTo(FIXTURE);
  }
}
