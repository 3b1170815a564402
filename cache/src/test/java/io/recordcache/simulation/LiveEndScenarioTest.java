package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.storage.StoredRange;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Readers at the ends of logs, in simulated time, which makes their delays exact. */
class LiveEndScenarioTest {
  /** The model broker's delay, and a few round trips. */
  private static final long PROMPTLY = Connection.PARKED_LOOK_NANOS + 15 * MS;

  private static final List<List<Integer>> OVERLAPPING =
      List.of(List.of(0, 1), List.of(1, 2), List.of(2, 3), List.of(0, 3), List.of(0, 1, 2, 3));

  enum Mishap {
    STALLS,
    CLOSES,
    IS_THROTTLED,
    LOSES_READ
  }

  private final List<Tailer> tailers = new ArrayList<>();
  private World world;
  private Workers workers;
  private FetchCache cache;
  private long serial;
  private long maxStalenessNanos = 5000 * MS;

  private void open(int partitions, boolean inMemory) {
    Plan plan = new Plan();
    plan.partitions = partitions;
    plan.inMemory = inMemory;
    plan.maxStalenessNanos = maxStalenessNanos;
    plan.policy = Plan.Policy.APPEND_ONLY;
    world = new World(plan, null);
    workers = new Workers(plan, world.timeline);
    cache = Caches.open(world.storage, plan.fetchSettings(), workers);
    for (int at = 0; at < partitions; at++) {
      while (world.cluster.current(at).route.leader() != 0) {
        world.operator.electCleanly(at);
      }
    }
  }

  private Tailer tailer(List<Integer> partitions) {
    Tailer tailer = new Tailer(world, workers, cache, "tailer" + tailers.size(), partitions);
    tailers.add(tailer);
    return tailer;
  }

  /** Starts them one after another, so that the first is the carrier. */
  private void startAll() {
    for (Tailer tailer : tailers) {
      tailer.start();
      world.timeline.runFor(15 * MS);
    }
  }

  private void set(int partition, Log log) {
    world.cluster.set(partition, log.replicated(log.end()));
  }

  private Log log(int partition) {
    return world.cluster.current(partition).log();
  }

  private void write(int partition) {
    set(partition, log(partition).append(++serial, -1, List.of("a=1")));
  }

  private long downloadedBytes() {
    return cache.counters().bytesFromBrokers();
  }

  private static long servedBytes(Tailer tailer) {
    return tailer.deliveries.stream().mapToLong(Integer::longValue).sum();
  }

  @ParameterizedTest
  @CsvSource({"true, false", "false, false", "true, true"})
  void overlappingReadersDownloadEachBatchOnceAndGetItPromptly(
      boolean inMemory, boolean oneConnection) {
    open(4, inMemory);
    for (int i = 0; i < 10; i++) {
      tailer(OVERLAPPING.get(i % OVERLAPPING.size())).connection.oneConnection = oneConnection;
    }
    startAll();

    for (int i = 0; i < 200; i++) {
      write(world.plan.below(4));
      world.timeline.runFor(PROMPTLY + (i % 20 == 0 ? 2000 : i % 5) * MS);
      assertThat(tailers).allMatch(Tailer::isCaughtUp);
    }

    assertThat(downloadedBytes()).isEqualTo(servedBytes(tailers.get(4)));
  }

  @Test
  void eachIsolationLevelDownloadsOnceAndTransactionsAreStoredInLongRuns() {
    open(1, false);
    for (int i = 0; i < 6; i++) {
      tailer(List.of(0)).connection.readCommitted = i % 2 == 0;
    }
    startAll();

    for (int i = 0; i < 30; i++) {
      set(0, log(0).append(++serial, 0, List.of("a=1")));
      world.timeline.runFor(PROMPTLY);
      assertThat(tailers).allMatch(Tailer::isCaughtUp);
      set(0, log(0).endTransaction(++serial, 0, i % 3 > 0));
      world.timeline.runFor(PROMPTLY);
      assertThat(tailers).allMatch(Tailer::isCaughtUp);
    }
    long downloaded = downloadedBytes();
    world.timeline.runFor(35_000 * MS);
    Tailer late = tailer(List.of(0));
    late.start();
    world.timeline.runFor(PROMPTLY);

    assertThat(late.isCaughtUp()).isTrue();
    assertThat(downloadedBytes()).isEqualTo(downloaded).isLessThanOrEqualTo(2 * servedBytes(late));
    assertThat(stored()).hasSizeLessThan(4);
  }

  @ParameterizedTest
  @EnumSource(Mishap.class)
  void whateverBefallsAReaderDelaysTheOthersByUnder200Ms(Mishap mishap) {
    for (int victim = 0; victim < OVERLAPPING.size(); victim++) {
      tailers.clear();
      open(4, victim % 2 == 0);
      OVERLAPPING.forEach(partitions -> tailer(partitions).maxWaitMs = 3000);
      Tailer unlucky = tailers.get(victim);
      unlucky.connection.principal = 1;
      startAll();
      tailers.remove(unlucky);

      switch (mishap) {
        case STALLS -> unlucky.connection.stall(60_000 * MS);
        case CLOSES -> {
          unlucky.stopped = true;
          unlucky.connection.disconnect();
        }
        case IS_THROTTLED -> unlucky.connection.throttle(60_000 * MS);
        case LOSES_READ -> world.cluster.setMayRead(1, false);
      }

      for (int i = 0; i < 40; i++) {
        write(i % 4);
        world.timeline.runFor(199 * MS);
        assertThat(tailers).as("victim %d, record %d", victim, i).allMatch(Tailer::isCaughtUp);
      }
      assertThat(tailers).allMatch(each -> each.errors.isEmpty());
    }
  }

  @ParameterizedTest
  @CsvSource({"1, 500", "1, 60000", "40, 500", "40, 60000"})
  void aReaderThatLosesReadWhileAnotherCarriesLearnsItWithinMaxStaleness(
      int partitions, int maxWaitMs) {
    open(partitions, true);
    List<Integer> all = IntStream.range(0, partitions).boxed().toList();
    tailer(all).maxWaitMs = 60_000;
    Tailer revoked = tailer(all);
    revoked.maxWaitMs = maxWaitMs;
    revoked.connection.principal = 1;
    startAll();

    world.cluster.setMayRead(1, false);
    world.timeline.runFor(world.plan.maxStalenessNanos);

    assertThat(revoked.errors).isNotEmpty().allMatch(TopicAuthorizationException.class::isInstance);
    assertThat(tailers.get(0).errors).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "1, 500", "40, 1"})
  void aCarrierThatLosesReadLearnsItWithinMaxStalenessHoweverLongItWouldWait(
      int partitions, int minBytes) {
    open(partitions, true);
    Tailer revoked = tailer(IntStream.range(0, partitions).boxed().toList());
    revoked.maxWaitMs = 60_000;
    revoked.minBytes = minBytes;
    revoked.connection.principal = 1;
    startAll();
    world.timeline.runFor(61_000 * MS);

    world.cluster.setMayRead(1, false);
    world.timeline.runFor(world.plan.maxStalenessNanos);

    assertThat(revoked.errors).isNotEmpty().allMatch(TopicAuthorizationException.class::isInstance);
  }

  @Test
  void aLoneReaderKeepsAMaxWaitThatIsLongerThanItsLease() {
    open(1, true);
    Tailer patient = tailer(List.of(0));
    patient.maxWaitMs = 20_000;
    patient.minBytes = 500;
    startAll();
    world.timeline.runFor(20_100 * MS);

    write(0);
    world.timeline.runFor(19_000 * MS);
    assertThat(patient.isCaughtUp()).isFalse();
    world.timeline.runFor(1_100 * MS);

    assertThat(patient.isCaughtUp()).isTrue();
    assertThat(downloadedBytes()).isEqualTo(servedBytes(patient));
  }

  @Test
  void aWaitingReaderOfManyIdlePartitionsKeepsItsLeasesInItsSession() {
    open(40, true);
    List<Integer> all = IntStream.range(0, 40).boxed().toList();
    tailer(all).maxWaitMs = 60_000;
    Tailer waiting = tailer(all);
    startAll();
    world.timeline.runFor(1000 * MS);

    for (int look = 0; look < 100; look++) {
      world.timeline.runFor(100 * MS);
      assertThat(waiting.connection.lastRequest.named()).isEmpty();
    }
  }

  /** A session's silence renews no lease of a partition that has an open transaction. */
  @Test
  void aReaderThatWaitsForManyOpenTransactionsNeitherSpinsNorStopsSharing() {
    open(40, true);
    List<Integer> all = IntStream.range(0, 40).boxed().toList();
    all.forEach(at -> set(at, log(at).append(++serial, 0, List.of("a=1"))));
    tailer(all).maxWaitMs = 60_000;
    Tailer waiting = tailer(all);
    startAll();
    world.timeline.runFor(5000 * MS);

    int before = waiting.connection.requests;
    world.timeline.runFor(20L * waiting.maxWaitMs * MS);
    assertThat(waiting.connection.requests - before).isLessThanOrEqualTo(3 * 20);

    for (int at : all) {
      set(at, log(at).endTransaction(++serial, 0, true));
      world.timeline.runFor(130 * MS);
      assertThat(tailers).allMatch(Tailer::isCaughtUp);
    }
    assertThat(downloadedBytes()).isLessThanOrEqualTo(servedBytes(waiting) * 12 / 10);
  }

  @Test
  void aReaderWhoseLeaseIsHalfSpentWhenItArrivesStillShares() {
    maxStalenessNanos = 100 * MS;
    open(1, true);
    tailer(List.of(0)).maxWaitMs = 60_000;
    Tailer distant = tailer(List.of(0));
    distant.maxWaitMs = 5000;
    distant.connection.distanceNanos = 25 * MS;
    startAll();

    for (int i = 0; i < 10; i++) {
      world.timeline.runFor(2000 * MS);
      write(0);
      world.timeline.runFor(199 * MS);
      assertThat(tailers).allMatch(Tailer::isCaughtUp);
    }

    assertThat(downloadedBytes()).isEqualTo(servedBytes(distant));
  }

  @Test
  void aCarrierThatHasSilentlyDiedDelaysTheOthersOnceAndNotForEachPartition() {
    open(4, true);
    List<Integer> all = List.of(0, 1, 2, 3);
    Tailer dead = tailer(all);
    dead.maxWaitMs = 60_000;
    Tailer other = tailer(all);
    Tailer patient = tailer(List.of(3));
    patient.maxWaitMs = 60_000;
    startAll();
    world.timeline.runFor(1000 * MS);
    dead.connection.hidesStalls = true;
    dead.connection.stall(60_000 * MS);

    write(0);
    world.timeline.runFor((other.maxWaitMs + 1000) * MS + PROMPTLY);
    assertThat(other.isCaughtUp()).isTrue();

    for (int at = 3; at > 0; at--) {
      write(at);
      world.timeline.runFor(199 * MS);
      assertThat(List.of(other, patient)).as("partition %d", at).allMatch(Tailer::isCaughtUp);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void eachReaderKeepsItsOwnMinBytesAndMaxWait(boolean patientFirst) {
    open(1, true);
    tailer(List.of(0));
    tailer(List.of(0));
    Tailer patient = tailers.get(patientFirst ? 0 : 1);
    Tailer eager = tailers.get(patientFirst ? 1 : 0);
    patient.minBytes = 500;
    patient.maxWaitMs = 2000;
    startAll();
    // Until then the patient one may have a poll of its own.
    world.timeline.runFor(2100 * MS);

    while (servedBytes(eager) < 500) {
      assertThat(patient.deliveries).isEmpty();
      write(0);
      world.timeline.runFor(PROMPTLY);
      assertThat(eager.isCaughtUp()).isTrue();
    }
    assertThat(patient.isCaughtUp()).isTrue();
    assertThat(patient.deliveries).hasSize(1);

    write(0);
    world.timeline.runFor(1900 * MS);
    assertThat(patient.isCaughtUp()).isFalse();
    world.timeline.runFor(100 * MS + PROMPTLY);
    assertThat(patient.isCaughtUp()).isTrue();
    assertThat(downloadedBytes()).isEqualTo(servedBytes(eager));
  }

  @Test
  void aPatientReaderThatIsAloneLetsTheBrokerGather() {
    open(1, true);
    tailer(List.of(0)).minBytes = 500;
    startAll();

    world.timeline.runFor(2200 * MS);

    assertThat(tailers.get(0).connection.lastRequest.fetch().minBytes()).isEqualTo(500);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void smallBatchesAreStoredAsLongRunsAndNoneIsLostAtClose(boolean inMemory) {
    open(1, inMemory);
    Tailer tailer = tailer(List.of(0));
    startAll();

    for (int i = 0; i < 500; i++) {
      write(0);
      world.timeline.runFor(PROMPTLY);
    }
    workers.stop();
    cache.close();

    assertThat(stored()).hasSize(3);
    assertThat(stored().stream().mapToLong(StoredRange::sizeInBytes).sum())
        .isEqualTo(servedBytes(tailer));
  }

  private List<StoredRange> stored() {
    return world.storage.list(world.cluster.current(0).route.key(), 0, Long.MAX_VALUE);
  }
}
