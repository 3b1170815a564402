package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The fixture stands for directories that users have. It is never regenerated or edited. */
class FormatVersionTest {
  private static final Path FIXTURE = Path.of("src/test/fixtures/format-1");

  @TempDir Path path;

  @BeforeEach
  void copyFixture() throws IOException {
    for (String name : new LocalDirectory(FIXTURE).list().keySet()) {
      Files.copy(FIXTURE.resolve(name), path.resolve(name));
    }
  }

  @Test
  void aDirectoryOfVersion1IsReadInFull() throws IOException {
    assertThat(DiskCheck.run(path).damage()).isEmpty();
    try (RecordStorage storage = RecordStorage.onDisk(path, 1 << 20)) {
      assertThat(describe(storage))
          .containsExactlyInAnyOrderElementsOf(Files.readAllLines(FIXTURE.resolve("contents.txt")));
      assertThat(storage.stats().errors()).isZero();
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {FileNames.MANIFEST, FileNames.USAGE, "recordcache-000000000000000001.segment"})
  void aNewerVersionIsRefusedByNameAndLeftUntouched(String name) throws IOException {
    byte[] bytes = Files.readAllBytes(path.resolve(name));
    ByteBuffer.wrap(bytes).putInt(4, 2).putInt(16, Checksum.crc(bytes, 0, 16));
    Files.write(path.resolve(name), bytes);
    Files.write(path.resolve(FileNames.NEW_MANIFEST), new byte[10]);
    Map<String, ByteBuffer> before = contents();

    for (int attempt = 0; attempt < 2; attempt++) {
      assertThatThrownBy(() -> RecordStorage.onDisk(path, DiskLimits.MIN_BYTES))
          .isInstanceOf(UncheckedIOException.class)
          .hasMessageContainingAll(name, "has format version 2", "reads only version 1");
    }
    assertThatThrownBy(() -> DiskCheck.run(path)).hasMessageContaining("has format version 2");
    assertThat(contents()).isEqualTo(before);
  }

  /** A line for each state and each batch. */
  private static List<String> describe(RecordStorage storage) {
    List<String> lines = new ArrayList<>();
    for (PartitionKey key : storage.partitions()) {
      PartitionState state = storage.readState(key);
      String name = key.topic() + "-" + key.partition();
      lines.add(
          "%s cluster %s id %s generation %d metadata (%s)"
              .formatted(
                  name, key.clusterId(), key.topicId(), state.generation(), hex(state.metadata())));
      for (StoredRange range : storage.list(key, 0, Long.MAX_VALUE)) {
        for (long offset = range.from(); offset < range.to(); ) {
          Run run = storage.load(key, state.generation(), offset, 1);
          int crc = Checksum.crc(run.array(), run.offset(), run.length());
          lines.add(
              "%s [%d, %d) %d bytes crc %08x metadata (%s)"
                  .formatted(name, run.from(), run.to(), run.length(), crc, hex(run.metadata())));
          offset = run.to();
        }
      }
    }
    return lines;
  }

  private static String hex(byte[] bytes) {
    return HexFormat.of().formatHex(bytes);
  }

  private Map<String, ByteBuffer> contents() throws IOException {
    Map<String, ByteBuffer> contents = new TreeMap<>();
    for (String name : new LocalDirectory(path).list().keySet()) {
      contents.put(name, ByteBuffer.wrap(Files.readAllBytes(path.resolve(name))));
    }
    return contents;
  }
}
