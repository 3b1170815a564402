package io.recordcache.internal.cursor;

import static io.recordcache.internal.cursor.Logs.PARTITION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.awaitility.Awaitility.await;

import io.recordcache.RecordReader;
import io.recordcache.internal.codec.Codecs;
import io.recordcache.internal.cursor.KafkaReference.Entry;
import io.recordcache.internal.memory.MemoryAccount;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class DecodeAheadTest {
  private static final int RECORDS = 100 * 50;
  private static final byte[] LOG = Logs.log(Codec.ZSTD, 100, 50);
  private static final List<Row> ROWS = KafkaReference.decode(LOG).rows();
  private static final Executor NEW_THREAD = task -> new Thread(task).start();

  @AutoClose private final Codecs codecs = new Codecs(new MemoryAccount());

  @Test
  void readerDoesTheWorkThatNoWorkerTakes() {
    List<Runnable> neverRun = new ArrayList<>();

    assertThat(Row.all(reader(LOG, neverRun::add))).isEqualTo(ROWS);
    assertThat(neverRun).as("every batch but the first").hasSize(99);
  }

  @Test
  void windowGrowsWithTheReadAndIsBounded() {
    List<Runnable> offered = new ArrayList<>();
    try (RecordReader reader = reader(LOG, offered::add)) {
      reader.next();
      assertThat(offered).hasSize(2);
      while (reader.next()) {
        assertThat(offered.size() - reader.offset() / 50).isLessThanOrEqualTo(32);
      }
    }
  }

  @Test
  void largeBatchesShareOneBudgetAndMayOutgrowTheirAllowance() {
    byte[] value = new byte[1 << 20];
    byte[] noise = new byte[1000];
    new Random(1).nextBytes(noise);
    byte[] large =
        Logs.concat(
            LongStream.range(50, 80)
                .mapToObj(i -> Logs.batch(Codec.ZSTD, i, List.of(new Entry(i, 0, noise, value))))
                .toArray(byte[][]::new));
    List<DecodeJob> jobs = new ArrayList<>();
    Executor atOnce =
        job -> {
          job.run();
          jobs.add((DecodeJob) job);
        };

    try (RecordReader reader = reader(Logs.concat(Logs.batch(Codec.ZSTD, 0, 50), large), atOnce)) {
      assertThat(reader.stream().filter(record -> record.value().length == 1 << 20)).hasSize(30);
    }
    assertThat(jobs.stream().distinct().mapToLong(DecodeJob::capacity).sum())
        .isBetween(2L << 20, 20L << 20);
  }

  @Test
  void readersShareThePoolAndKeepTheirOrder() {
    try (Decoder decoder = new Decoder(1 << 20, 3, new MemoryAccount())) {
      List<CompletableFuture<List<Row>>> reads =
          IntStream.range(1, 7)
              .mapToObj(i -> decoder.forward(PARTITION, LogSource.forward(LOG, 9 * i), 0, RECORDS))
              .map(reader -> CompletableFuture.supplyAsync(() -> Row.all(reader), NEW_THREAD))
              .toList();

      assertThat(reads).allSatisfy(read -> assertThat(read.join()).isEqualTo(ROWS));
    }
  }

  @Test
  void interruptedReaderFinishesAndKeepsItsFlag() {
    try (Decoder decoder = new Decoder(1 << 20, 2, new MemoryAccount())) {
      Thread.currentThread().interrupt();
      assertThat(Row.all(decoder.forward(PARTITION, LogSource.forward(LOG, 5), 0, RECORDS)))
          .isEqualTo(ROWS);
    }
    assertThat(Thread.interrupted()).isTrue();
  }

  @Test
  void closeEndsTheThreadsAndFailsOpenReadersAtTheirNextBatch() {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    Decoder decoder = new Decoder(1 << 20, 3, new MemoryAccount());
    try (RecordReader reader = decoder.forward(PARTITION, LogSource.forward(LOG, 9), 48, RECORDS)) {
      reader.next();
      List<Thread> workers =
          Thread.getAllStackTraces().keySet().stream()
              .filter(t -> !before.contains(t) && t.getName().startsWith("recordcache-decode"))
              .toList();

      decoder.close();

      assertThat(workers).hasSize(2).noneMatch(Thread::isAlive);
      assertThat(reader.next()).isTrue();
      assertThat(Row.of(reader)).isEqualTo(ROWS.get(49));
      assertThatIllegalStateException().isThrownBy(reader::next).withMessageContaining("closed");
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"GZIP", "ZSTD"})
  void closeUnderBusyReadersFreesNoContextInUse(Codec codec) {
    byte[] log = Logs.log(codec, 20, 50);
    for (int round = 0; round < 5; round++) {
      Decoder decoder = new Decoder(1 << 20, 2, new MemoryAccount());
      AtomicInteger passes = new AtomicInteger();
      Runnable replayForever =
          () -> {
            while (true) {
              LogSource source = LogSource.forward(log, 20);
              try (RecordReader reader = decoder.forward(PARTITION, source, 0, 1000)) {
                assertThat(reader.stream().count()).isEqualTo(1000);
              }
              passes.incrementAndGet();
            }
          };
      List<CompletableFuture<Void>> readers =
          IntStream.range(0, 3)
              .mapToObj(i -> CompletableFuture.runAsync(replayForever, NEW_THREAD))
              .toList();
      await().pollInterval(Duration.ofMillis(5)).forever().until(() -> passes.get() > 3);

      decoder.close();

      for (CompletableFuture<Void> reader : readers) {
        assertThat(reader.handle((none, e) -> e.getCause()).join())
            .isInstanceOf(IllegalStateException.class)
            .hasMessage("The cache is closed");
      }
    }
  }

  private RecordReader reader(byte[] log, Executor workers) {
    int limit = 256 << 20;
    DecodeAhead ahead = new DecodeAhead(codecs, workers, limit);
    return new ForwardReader(
        PARTITION, LogSource.forward(log, 100), 0, RECORDS, codecs, limit, ahead);
  }
}
