package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.read.LookupQueue;
import io.recordcache.testkit.RecordSnapshot;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.apache.kafka.common.serialization.Deserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The forms of {@code get} that return futures. */
class GetAsyncTest extends OnSharedBroker {
  private final SampleLog log = SampleLog.small();

  @Test
  void itReturnsWhileTheBrokerIsSilent() {
    relay.stall();
    try (RecordCache cache = Caches.on(relay).build()) {
      RecordAddress address = new RecordAddress(log.partition, 99);
      var one = cache.getAsync(log.partition, 42);
      var another = cache.getAllAsync(List.of(address)).get(address);
      assertThat(one).isNotDone();
      assertThat(another).isNotDone();

      relay.resume();

      assertHas(one, 42);
      assertHas(another, 99);
      assertThat(resultOf(cache.getAsync(log.partition, log.end()))).isEmpty();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"readState", "load"})
  void itReturnsWhileTheStorageBlocks(String method) {
    TroubledStorage storage = new TroubledStorage();
    try (RecordCache cache = Caches.on(relay).storage(storage.open()).build()) {
      cache.warm(log.partition, 0, log.end());
    }
    try (RecordCache cache = Caches.on(relay).storage(storage.open()).build()) {
      CompletableFuture<Optional<ConsumerRecord<byte[], byte[]>>> future;
      try (TroubledStorage.Block block = storage.block(method)) {
        future = cache.getAsync(log.partition, 42);
        block.awaitReached();
        assertThat(future).isNotDone();
        assertThat(cache.partitions(log.partition.topic())).containsExactly(log.partition);
      }
      assertHas(future, 42);
    }
  }

  @Test
  void lookupsAreSentWithoutWaitingForEachOther() {
    try (RecordCache cache = trusting().build()) {
      log.assertGets(cache, 0);

      // Lookups spread over new connections, whose handshakes are held back like any response. So
      // the first round only opens them.
      eventually().until(() -> fetchesSentForUnansweredLookups(cache, 9) >= 9);
    }
  }

  private long fetchesSentForUnansweredLookups(RecordCache cache, int count) {
    cache.invalidate(log.partition);
    relay.stallResponses();
    long before = relay.traffic().fetches();

    var futures =
        LongStream.rangeClosed(1, count)
            .mapToObj(n -> cache.getAsync(log.partition, n * 20))
            .toList();
    long sent = awaitSteady(() -> relay.traffic().fetches()) - before;
    relay.resume();

    for (int i = 0; i < futures.size(); i++) {
      assertHas(futures.get(i), (i + 1) * 20L);
    }
    return sent;
  }

  @Test
  void aHitDoesNotWaitBehindMissesThatFillTheMemory() {
    try (RecordCache cache = trusting().readAheadBytes(0).build()) {
      cache.warm(log.partition, 0, log.end());
      // A hit has waited for the lease and the topic's policy.
      log.assertGets(cache, 0);
      relay.stall();
      List<RecordAddress> unanswered = new ArrayList<>();
      for (int partition = 0; partition < 100; partition++) {
        unanswered.add(new RecordAddress(new TopicPartition("unanswered", partition), 0));
      }
      var misses = cache.getAllAsync(unanswered);
      RecordAddress address = new RecordAddress(log.partition, 99);

      assertHas(cache.getAsync(log.partition, 42), 42);
      assertHas(cache.getAllAsync(List.of(address)).get(address), 99);
      var pastTheEnd = cache.getAsync(log.partition, log.end());
      assertThat(misses.values()).noneMatch(CompletableFuture::isDone);

      relay.resume();
      assertThat(resultOf(pastTheEnd)).isEmpty();
    }
  }

  @Test
  void theIoThreadRunsNoCodeOfTheUsers() {
    Set<String> threads = ConcurrentHashMap.newKeySet();
    Deserializer<Boolean> noting = (topic, bytes) -> threads.add(Thread.currentThread().getName());
    TroubledStorage storage = new TroubledStorage();
    TopicPartition invalid = new TopicPartition("no such name!", 0);
    relay.stall();
    try (RecordCache cache = Caches.on(relay).storage(storage.open()).build()) {
      List<CompletableFuture<Boolean>> noted =
          List.of(
                  cache.getAsync(log.partition, 42, noting, noting),
                  cache.getAsync(log.partition, log.end(), noting, noting),
                  cache.getAsync(invalid, 0, noting, noting))
              .stream()
              .map(each -> each.handle((ok, e) -> threads.add(Thread.currentThread().getName())))
              .toList();
      relay.resume();
      // Waiting on a future would let this thread run its neighbours' callbacks.
      eventually().until(() -> noted.stream().allMatch(CompletableFuture::isDone));
      log.doors.check(cache);
      cache.invalidate(log.partition);
      log.doors.check(cache, Doors.Door.READ);

      assertThat(Thread.getAllStackTraces().keySet())
          .anyMatch(thread -> thread.getName().startsWith("recordcache-io"));
      assertThat(threads).isNotEmpty().allMatch(name -> name.startsWith("recordcache-callback"));
      assertThat(storage.callers).noneMatch(name -> name.startsWith("recordcache-io"));
    }
  }

  @Test
  void aDecodedRecordIsNotLoadedFromTheStorageAgain() {
    TroubledStorage storage = new TroubledStorage();
    try (RecordCache cache =
        Caches.on(relay).storage(storage.open()).maxStaleness(Duration.ofHours(1)).build()) {
      assertThat(cache.warm(log.partition, 0, log.end()).isComplete()).isTrue();
      eventually()
          .until(
              () -> {
                storage.foregroundLoads.set(0);
                return cache.get(log.partition, 42).isPresent()
                    && storage.foregroundLoads.get() == 0;
              });

      RecordAddress address = new RecordAddress(log.partition, 42);
      assertHas(cache.getAsync(log.partition, 42), 42);
      assertHas(cache.getAllAsync(List.of(address)).get(address), 42);

      assertThat(storage.foregroundLoads).hasValue(0);
    }
  }

  @Test
  void callbacksMayWaitForTheCache() {
    relay.stall();
    try (RecordCache cache = Caches.on(relay).build()) {
      var chained =
          LongStream.range(0, 40)
              .mapToObj(
                  n ->
                      cache
                          .getAsync(log.partition, n)
                          .thenApply(first -> cache.get(log.partition, n + 50))
                          .thenApply(second -> cache.getAsync(log.partition, n + 100).join()))
              .toList();
      relay.resume();

      for (int n = 0; n < chained.size(); n++) {
        assertHas(chained.get(n), n + 100);
      }
    }
  }

  @Test
  void callbacksThatWaitForTheCacheStartALimitedNumberOfThreads() {
    int limit = 256 + 2 * Runtime.getRuntime().availableProcessors() + 8;
    Set<Thread> threads = ConcurrentHashMap.newKeySet();
    try (RecordCache cache = trusting().build()) {
      Deserializer<Boolean> waiting =
          (topic, bytes) -> {
            threads.add(Thread.currentThread());
            return cache.get(log.partition, 150).isPresent();
          };
      // The second is a hit, after which this batch alone needs no broker.
      log.assertGets(cache, 0);
      log.assertGets(cache, 0);
      relay.stall();
      var futures =
          LongStream.range(0, 3L * limit)
              .mapToObj(n -> cache.getAsync(log.partition, 0, (topic, key) -> key, waiting))
              .toList();
      eventually()
          .until(
              () ->
                  threads.size() > 256
                      && threads.stream().allMatch(t -> t.getState() == Thread.State.WAITING));
      relay.resume();

      assertThat(futures).allMatch(future -> resultOf(future).orElseThrow().value());
      assertThat(threads).hasSizeLessThan(limit);
    }
  }

  @Test
  void cancellingOneFutureLeavesAnotherForTheSameRecord() {
    relay.stall();
    try (RecordCache cache = Caches.on(relay).build()) {
      var cancelled = cache.getAsync(log.partition, 42);
      var kept = cache.getAsync(log.partition, 42);
      cancelled.cancel(true);
      relay.resume();

      assertHas(kept, 42);
      assertThat(downloaded()).isEqualTo(log.size(4, 5));
    }
  }

  @Test
  void aLongListEndsWithOneTimeoutAndNotOneForEachWindow() {
    List<RecordAddress> addresses = addresses(log.partition, LookupQueue.WINDOW + 1);
    relay.stall();
    try (RecordCache cache = Caches.on(relay, Map.of("default.api.timeout.ms", 200)).build()) {
      var futures = cache.getAllAsync(addresses);

      assertThat(futures.values())
          .allSatisfy(each -> assertThat(failureOf(each)).isInstanceOf(TimeoutException.class));
      assertThat(failureOf(futures.get(addresses.get(LookupQueue.WINDOW))))
          .hasMessageStartingWith("Gave up on %s at offset %d", log.partition, LookupQueue.WINDOW);
    }
  }

  @Test
  void aLongListGoesOnPastAnUnknownPartitionAndCancelledFutures() {
    TopicPartition unknown = new TopicPartition(log.partition.topic(), 7);
    List<RecordAddress> addresses = new ArrayList<>(addresses(unknown, 2 * LookupQueue.WINDOW));
    addresses.addAll(addresses(log.partition, 2 * LookupQueue.WINDOW));
    relay.stall();
    try (RecordCache cache = Caches.on(relay).build()) {
      var futures = cache.getAllAsync(addresses);
      addresses.stream()
          .filter(address -> address.offset() % 2 == 1)
          .forEach(address -> futures.remove(address).cancel(false));
      relay.resume();

      futures.forEach(
          (address, future) -> {
            if (address.partition().equals(unknown)) {
              assertThat(failureOf(future)).isInstanceOf(UnknownTopicOrPartitionException.class);
            } else if (address.offset() < log.end()) {
              assertHas(future, address.offset());
            } else {
              assertThat(resultOf(future)).isEmpty();
            }
          });
    }
  }

  @Test
  void closeFailsLookupsThatHaveNotBegun() {
    relay.stall();
    RecordCache cache = Caches.on(relay).build();
    var futures = cache.getAllAsync(addresses(log.partition, LookupQueue.WINDOW + 1));

    cache.close();

    assertThat(futures.values())
        .allSatisfy(each -> assertThat(failureOf(each)).isInstanceOf(IllegalStateException.class));
  }

  private static List<RecordAddress> addresses(TopicPartition partition, int count) {
    return LongStream.range(0, count).mapToObj(n -> new RecordAddress(partition, n)).toList();
  }

  private void assertHas(
      CompletableFuture<Optional<ConsumerRecord<byte[], byte[]>>> future, long offset) {
    assertThat(resultOf(future).map(RecordSnapshot::of)).contains(log.record(offset));
  }
}
