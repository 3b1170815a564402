package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordAddress;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.pages.Page;
import io.recordcache.internal.pages.Pages;
import io.recordcache.internal.read.Lookups;
import io.recordcache.internal.read.Threads;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.Run;
import java.util.List;
import java.util.UUID;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What becomes of pages when a log changes under them. */
class PageScenarioTest {
  private static final long COMPACTED_MAX_AGE = 10_000 * MS;
  private static final long MAX_AGE = 30_000 * MS;

  private final World world = new World(new Plan(), null);
  @AutoClose private final Threads threads = new Threads();
  private Workers workers;
  private FetchCache cache;
  private Pages pages;
  private Lookups lookups;

  PageScenarioTest() {
    world.plan.compactedMaxAgeMs = COMPACTED_MAX_AGE / MS;
    world.plan.maxAgeMs = MAX_AGE / MS;
    open();
    Log log = new Log().append(1, -1, List.of("a=1", "b=1")).append(2, -1, List.of("a=2"));
    world.cluster.set(0, log.replicated(log.end()));
    assertThat(get(0)).isEqualTo("1");
  }

  @Test
  void aPageEndsWithItsBatchsAgeThoughTheBatchComesBackUnderTheSameOffsets() {
    assertThat(get(0)).isEqualTo("1");
    assertThat(pages.onHeap(Client.topicPartition(0), 0)).isNotNull();
    compact();
    world.timeline.runFor(COMPACTED_MAX_AGE);

    for (int time = 0; time < 3; time++) {
      assertThat(get(1)).isEqualTo("1");
      assertThat(get(0)).isNull();
    }
  }

  @Test
  void aCheckKeepsAPageButNotPastMaxAge() {
    world.timeline.runFor(2 * COMPACTED_MAX_AGE);
    assertThat(get(1)).isEqualTo("1");
    long loads = world.storage.loads;
    int downloads = world.oracle.downloads();

    assertThat(get(0)).isEqualTo("1");
    assertThat(world.storage.loads).isEqualTo(loads);

    world.timeline.runFor(MAX_AGE);
    assertThat(get(0)).isEqualTo("1");
    assertThat(world.oracle.downloads()).isGreaterThan(downloads);
  }

  @Test
  void anAddressWithATopicIdIsServedFromAPageWithoutTheStorage() {
    UUID id = world.storage.partitions().get(0).topicId();
    RecordAddress address =
        new RecordAddress(Client.topicPartition(0), 0)
            .withTopicId(new Uuid(id.getMostSignificantBits(), id.getLeastSignificantBits()));
    assertThat(get(0)).isEqualTo("1");
    long loads = world.storage.loads;

    assertThat(lookups.get(address).orElseThrow().value()).asString(UTF_8).isEqualTo("1");
    assertThat(lookups.getAll(List.of(address), record -> new String(record.value(), UTF_8)))
        .containsEntry(address, "1");
    assertThat(world.storage.loads).isEqualTo(loads);
  }

  @Test
  void aPageEndsWithTheMarkerThatCommittedItsBatch() {
    Log undecided = log().append(3, 0, List.of("c=lost"));
    write(undecided.endTransaction(4, 0, true).append(5, -1, List.of("d=1")));
    // Only the batch is downloaded, so the marker's loss does not end the generation.
    assertThat(get(3)).isEqualTo("lost");
    assertThat(get(3)).isEqualTo("lost");
    assertThat(pagedOffline(3)).isEqualTo("lost");

    world.cluster.elect(0, log().elected(1, 4, 4));
    write(log().endTransaction(6, 0, false));
    world.timeline.runFor(2 * world.plan.maxStalenessNanos);
    assertThat(get(3)).isNull();

    assertThat(cache.counters().invalidations()).isZero();
    assertThat(pagedOffline(3)).isNull();
    assertThat(pages.onHeap(Client.topicPartition(0), 3)).isNull();
  }

  @Test
  void aPageEndsWithATruncationThoughAKillHasLostItsBatch() {
    PartitionKey key = world.storage.partitions().get(0);
    PartitionState before = world.storage.readState(key);
    write(log().append(3, -1, List.of("c=lost")));
    world.timeline.runFor(2 * world.plan.maxStalenessNanos);
    assertThat(get(3)).isEqualTo("lost");
    assertThat(get(3)).isEqualTo("lost");
    assertThat(world.storage.list(key, Run.PAGES_FROM + 3, Run.PAGES_FROM + 4)).isNotEmpty();
    // A kill loses the latest state, and the small batches that wait on the heap for more.
    workers.stop();
    world.storage.evict(key, 3, 4);
    world.storage.writeState(key, before);

    world.cluster.elect(0, log().elected(1, 3, 3));
    write(log().append(4, -1, List.of("c=kept")));
    open();
    assertThat(get(3)).isEqualTo("kept");
    cache.catalog().close();

    assertThat(pagedOffline(3)).isIn(null, "kept");
  }

  private void open() {
    workers = new Workers(world.plan, world.timeline);
    cache = Caches.open(world.storage, world.plan.fetchSettings(), workers);
    Caller caller = new Caller(world, workers, cache, 0, true);
    pages = caller.pages;
    lookups = new Lookups(caller.readContext.logs(), pages, threads, cache.account());
  }

  /** The value in the stored page that a cache would read which has heard from no leader. */
  private String pagedOffline(long offset) {
    FetchCache offline = Caches.open(world.storage, world.plan.fetchSettings(), workers);
    PartitionKey key = world.storage.partitions().get(0);
    offline.catalog().partition(key);
    Page page = new Caller(world, workers, offline, 0, true).pages.load(key, offset);
    return page == null
        ? null
        : new String(page.record(Client.topicPartition(0), offset).value(), UTF_8);
  }

  private Log log() {
    return world.cluster.current(0).log();
  }

  private void write(Log log) {
    world.cluster.set(0, log.replicated(log.end()));
  }

  private void compact() {
    Log log = world.cluster.current(0).log();
    world.cluster.set(0, Cleaner.clean(log, log.end(), 0, 0, batch -> false));
  }

  private String get(long offset) {
    var record = lookups.get(Client.topicPartition(0), offset);
    world.timeline.runFor(50 * MS);
    return record.map(found -> new String(found.value(), UTF_8)).orElse(null);
  }
}
