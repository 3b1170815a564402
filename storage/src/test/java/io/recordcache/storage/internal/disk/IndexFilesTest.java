package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.contract.RunBuilder;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tables' indexes on a real disk: kept, counted, and forgotten with their topics. */
class IndexFilesTest {
  private static final long LIMIT = 256 << 10;
  private static final PartitionKey A = key("a", 0);
  private static final PartitionKey B = key("b", 0);
  private static final PartitionKey C = key("c", 0);

  @TempDir Path directory;
  private RecordStorage storage;

  private static PartitionKey key(String topic, int partition) {
    return new PartitionKey("cluster", topic, new UUID(1, 1), partition);
  }

  @BeforeEach
  void open() {
    storage = RecordStorage.onDisk(directory, LIMIT);
    List.of(A, B, C).forEach(key -> storage.writeState(key, new PartitionState(1, new byte[0])));
  }

  @AfterEach
  void close() {
    storage.close();
  }

  private static byte[] bytes(int size) {
    byte[] bytes = new byte[size];
    new Random(size).nextBytes(bytes);
    return bytes;
  }

  private boolean store(PartitionKey topic, int size) {
    return store(topic, size, () -> {});
  }

  private boolean store(PartitionKey topic, int size, Runnable whenWritten) {
    return storage.storeIndex(
        topic,
        size,
        channel -> {
          channel.write(ByteBuffer.wrap(bytes(size)));
          whenWritten.run();
        });
  }

  private static byte[] load(RecordStorage from, PartitionKey topic) throws IOException {
    try (ReadableByteChannel channel = from.loadIndex(topic)) {
      return channel == null ? null : Channels.newInputStream(channel).readAllBytes();
    }
  }

  private long bytesOnDisk() {
    return Stream.of(directory.toFile().listFiles()).mapToLong(File::length).sum();
  }

  @Test
  void theLastOneOutlastsAReopenAndIsSeenByReaders() throws IOException {
    assertThat(store(A, 100) && store(key("a", 7), 200)).isTrue();
    storage.close();
    open();
    assertThat(load(storage, A)).isEqualTo(bytes(200));
    assertThat(load(storage, B)).isNull();
    assertThat(storage.stats().sizeInBytes()).isEqualTo(bytesOnDisk());
    try (RecordStorage reader = RecordStorage.readOnly(directory)) {
      assertThat(load(reader, A)).isEqualTo(bytes(200));
      assertThat(reader.storeIndex(B, 0, channel -> {})).isFalse();
    }
  }

  @Test
  void itTakesItsRoomFromTheBatches() throws IOException {
    for (int i = 0; i < 400; i++) {
      storage.store(A, 1, new RunBuilder(10L * i, 1).batch(10, 1000).build());
      if (i % 100 == 99) {
        assertThat(store(A, 100_000, () -> assertThat(bytesOnDisk()).isLessThanOrEqualTo(LIMIT)))
            .isTrue();
      }
      assertThat(bytesOnDisk()).isLessThanOrEqualTo(LIMIT);
    }
    assertThat(storage.stats().evictions()).isPositive();
    assertThat(load(storage, A)).isEqualTo(bytes(100_000));
  }

  @Test
  void togetherTheyTakeHalfAndTheLeastRecentlyUsedMakesWay() throws IOException {
    assertThat(store(A, 50_000) && store(B, 50_000)).isTrue();
    assertThat(store(C, (int) LIMIT / 2)).isFalse();
    load(storage, A);
    assertThat(store(C, 50_000)).isTrue();
    assertThat(load(storage, B)).isNull();
    assertThat(load(storage, A)).isNotNull();

    storage.close();
    storage = RecordStorage.onDisk(directory, DiskLimits.MIN_BYTES);
    assertThat(bytesOnDisk()).isLessThanOrEqualTo(DiskLimits.MIN_BYTES);
  }

  @Test
  void anInvalidationOfAnyPartitionTakesItEvenWhileItIsWritten() throws IOException {
    assertThat(store(A, 100) && store(B, 100) && store(C, 100)).isTrue();
    storage.delete(key("a", 3));
    storage.writeState(B, new PartitionState(2, new byte[0]));
    assertThat(load(storage, C)).isNotNull();
    assertThat(store(C, 200, () -> storage.delete(C))).isFalse();
    assertThat(directory).isDirectoryNotContaining("glob:**.index*");
    assertThat(storage.stats().sizeInBytes()).isEqualTo(bytesOnDisk());
  }

  @Test
  void oneOfATopicThatIsNotStoredGoesAtTheNextOpen() {
    assertThat(store(key("forgotten", 0), 100)).isTrue();
    storage.close();
    open();
    assertThat(directory).isDirectoryNotContaining("glob:**.index*");
  }

  @Test
  void contentThatFailsOrHasAnotherSizeLeavesTheLastOne() throws IOException {
    store(A, 100);
    for (int size : List.of(9, 11)) {
      assertThat(storage.storeIndex(A, 10, to -> to.write(ByteBuffer.allocate(size)))).isFalse();
    }
    assertThatThrownBy(() -> store(A, 10, () -> Integer.parseInt("no number")))
        .isInstanceOf(NumberFormatException.class);
    assertThat(load(storage, A)).isEqualTo(bytes(100));
    assertThat(directory).isDirectoryNotContaining("glob:**.tmp");
    assertThat(storage.stats().errors()).isEqualTo(2);
  }

  @ParameterizedTest
  @ValueSource(longs = {Long.MAX_VALUE, Long.MIN_VALUE, -1000})
  void anImpossibleSizeIsDeclinedAndCostsNothing(long size) throws IOException {
    storage.store(A, 1, new RunBuilder(0, 1).batch(10, 1000).build());
    store(A, 100);
    long before = storage.stats().sizeInBytes();

    assertThat(storage.storeIndex(A, size, to -> {})).isFalse();

    assertThat(storage.load(A, 1, 0, 1)).isNotNull();
    assertThat(load(storage, A)).isEqualTo(bytes(100));
    assertThat(storage.stats().sizeInBytes()).isEqualTo(before);
  }

  @Test
  void aCheckFindsDamage() throws IOException {
    store(A, 100);
    storage.close();
    assertThat(DirectoryChecker.check(new LocalDirectory(directory)).damage()).isEmpty();

    Path file = directory.resolve(FileNames.index(A));
    byte[] bytes = Files.readAllBytes(file);
    bytes[50] ^= 1;
    Files.write(file, bytes);
    assertThat(DirectoryChecker.check(new LocalDirectory(directory)).damage()).hasSize(1);
  }
}
