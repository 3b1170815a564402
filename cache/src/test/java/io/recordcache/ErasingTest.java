package io.recordcache;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Records;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** What the cache forgets leaves its directory, though it shares a file with what stays. */
class ErasingTest extends OnSharedBroker {
  private static final String SECRET = "a-secret";

  private final TopicPartition secret = kafka.topics().createPartition();
  private final TopicPartition other = kafka.topics().createPartition();

  private RecordCache warmCache(RecordCacheBuilder builder) {
    kafka.records().write(Map.of(), List.of(Records.of(secret, "key", SECRET)));
    kafka.records().write(other, "other", 10);
    RecordCache cache =
        builder
            .storage(
                RecordStorage.tiered(
                    RecordStorage.inMemory(1 << 20), RecordStorage.onDisk(scratch, 1 << 30)))
            .build();
    cache.warm(other, 0, 10);
    cache.warm(secret, 0, 1);
    eventually().until(this::filesHoldSecret);
    return cache;
  }

  @Test
  void invalidateReturnsOnceBatchesAndIndexAreGone() throws IOException {
    try (RecordCache cache = warmCache(trusting())) {
      try (RecordTable<byte[], byte[]> table = cache.table(secret.topic())) {
        resultOf(table.ready());
      }
      eventually().until(() -> indexes() == 1);

      cache.invalidate(secret);

      assertThat(filesHoldSecret()).isFalse();
      assertThat(indexes()).isZero();
      assertThat(downloadedBy(() -> Caches.drain(cache.read(other)))).isZero();
    }
  }

  @Test
  void aTopicThatTurnsOutToBeRecreatedLeavesByItself() {
    try (RecordCache cache = warmCache(trusting().maxStaleness(Duration.ZERO))) {
      kafka.topics().recreate(secret.topic());
      assertThat(cache.get(secret, 0)).isEmpty();

      eventually().until(() -> !filesHoldSecret());
      assertThat(downloadedBy(() -> Caches.drain(cache.read(other)))).isZero();
    }
  }

  private int indexes() {
    return scratch.toFile().list((folder, name) -> name.endsWith(".index")).length;
  }

  private boolean filesHoldSecret() throws IOException {
    // Closing the lock file would free this process's lock on it.
    for (File file : scratch.toFile().listFiles((folder, name) -> !name.endsWith(".lock"))) {
      try {
        if (Files.readString(file.toPath(), ISO_8859_1).contains(SECRET)) {
          return true;
        }
      } catch (NoSuchFileException renamed) {
        // It was the next manifest.
      }
    }
    return false;
  }
}
