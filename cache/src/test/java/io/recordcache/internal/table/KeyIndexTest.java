package io.recordcache.internal.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.testkit.Seeds;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KeyIndexTest {
  private final Random random = new Random(Seeds.forTest(KeyIndexTest.class));
  private final SipHash keyHash = new SipHash(random.nextLong(), random.nextLong());

  private Entry entry(int key, long offset, boolean tombstone) {
    Entry entry = new Entry();
    keyHash.hash(ByteBuffer.allocate(Integer.BYTES).putInt(key).array(), Integer.BYTES, entry);
    entry.offset = offset;
    entry.tombstone = tombstone;
    return entry;
  }

  private long offsetOf(KeyIndex index, int key) {
    Entry entry = entry(key, -1, false);
    return index.find(entry) ? entry.offset : -1;
  }

  @Test
  void itIsAMapThroughGrowthRemovalAndShrinking() {
    KeyIndex index = new KeyIndex(keyHash, new IndexBudget(new MemoryAccount(), Long.MAX_VALUE));
    Map<Integer, Long> model = new HashMap<>();
    long offset = 0;
    for (int keys : List.of(10, 300_000, 1000)) {
      for (int i = 0; i < 2 * keys; i++) {
        int key = random.nextInt(keys);
        boolean tombstone = random.nextInt(4) == 0;
        index.putAll(new Entry[] {entry(key, ++offset, tombstone)}, 1, random.nextBoolean());
        model.put(key, tombstone ? -1 : offset);
      }
      for (long start : List.of(0L, offset - keys / 10)) {
        index.removeIf(entry -> entry.offset < start);
        model.replaceAll((key, latest) -> latest < start ? -1 : latest);
        assertThat(model.keySet().stream().filter(key -> offsetOf(index, key) != model.get(key)))
            .isEmpty();
        assertThat(index.liveKeys())
            .isEqualTo(model.values().stream().filter(at -> at > 0).count());
      }
    }
  }

  @Test
  void aKeyNeverTakesMoreThan48Bytes() {
    IndexBudget budget = new IndexBudget(new MemoryAccount(), Long.MAX_VALUE);
    KeyIndex index = new KeyIndex(keyHash, budget);
    long mostExcess = 0;
    for (int key = 0; key < 450_000; key++) {
      index.putAll(new Entry[] {entry(key, key, false)}, 1, true);
      mostExcess = Math.max(mostExcess, Long.MAX_VALUE - budget.freeBytes() - 48L * (key + 1));
    }
    assertThat(mostExcess).isLessThanOrEqualTo(1000);
    assertThat(index.liveKeys()).isEqualTo(450_000);
  }

  @Test
  void oneThatFittedItsBudgetStillTakesUpdatesOnceLoaded() {
    // The last growth, at 949 keys, left room for 1,067.
    int keys = 1050;
    IndexBudget budget =
        new IndexBudget(new MemoryAccount(), 1100 * Entries.ENTRY_BYTES + 2048 * Integer.BYTES);
    KeyIndex built = new KeyIndex(keyHash, budget);
    built.putAll(entries(0, 949), 949, true);
    built.putAll(entries(949, keys), keys - 949, true);
    built.release();
    KeyIndex loaded = new KeyIndex(keyHash, budget);
    loaded.allocate(built.shape());
    loaded.entryWords().get(0).put(built.entryWords().get(0));
    loaded.slotWords().put(built.slotWords());

    loaded.putAll(new Entry[] {entry(7, keys, false)}, 1, true);

    assertThat(offsetOf(loaded, 7)).isEqualTo(keys);
    loaded.putAll(entries(keys, 1100), 1100 - keys, true);
    assertThatThrownBy(() -> loaded.putAll(entries(1100, 1101), 1, true))
        .isInstanceOf(IndexBudget.ExceededException.class);
    assertThat(loaded.liveKeys()).isEqualTo(1100);
  }

  private Entry[] entries(int from, int to) {
    return IntStream.range(from, to).mapToObj(key -> entry(key, key, false)).toArray(Entry[]::new);
  }

  @Test
  void aReaderSeesEveryKeyWhileOthersComeAndGo() {
    KeyIndex index = new KeyIndex(keyHash, new IndexBudget(new MemoryAccount(), Long.MAX_VALUE));
    int steady = 100;
    // They come last, so that each removal below moves one of them.
    for (int key = 5000; key >= 0; key--) {
      index.putAll(new Entry[] {entry(key, key, false)}, 1, true);
    }
    CompletableFuture<?> writer =
        CompletableFuture.runAsync(
            () -> {
              for (int round = 0; round < 50; round++) {
                index.removeIf(entry -> entry.offset >= steady);
                for (int key = steady; key < 5000; key++) {
                  index.putAll(new Entry[] {entry(key, key, false)}, 1, true);
                }
              }
            });
    do {
      assertThat(IntStream.range(0, steady).filter(key -> offsetOf(index, key) != key)).isEmpty();
    } while (!writer.isDone());
    writer.join();
  }

  /** The expected values are OpenSSL's, for the secret and the messages 00 01 02 and so on. */
  @ParameterizedTest
  @CsvSource({
    "0, E77EBCB22788A5BEFD62DB6A",
    "7, 1084B923F2AAE0C3A62F2EC8",
    "8, AA12FEE1D5E3DAB4724F16AB",
    "21, 2A7A680F22A02A92F45149D2"
  })
  void theHashIsSipHash(int length, String expected) {
    byte[] message = new byte[length + 3];
    for (int i = 0; i < message.length; i++) {
      message[i] = (byte) i;
    }
    Entry entry = new Entry();
    new SipHash(0x0706050403020100L, 0x0f0e0d0c0b0a0908L).hash(message, length, entry);
    ByteBuffer actual = ByteBuffer.allocate(12).order(ByteOrder.LITTLE_ENDIAN);
    assertThat(actual.putLong(entry.hash).putInt(entry.hashTail).array())
        .asHexString()
        .isEqualTo(expected);
  }
}
