package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.RecordAddress;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.pages.Pages;
import io.recordcache.internal.read.Lookups;
import io.recordcache.internal.read.Threads;
import java.util.List;
import java.util.UUID;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What becomes of pages when a compacted log changes under them. */
class PageScenarioTest {
  private static final long COMPACTED_MAX_AGE = 10_000 * MS;
  private static final long MAX_AGE = 30_000 * MS;

  private final World world = new World(new Plan(), null);
  private final Pages pages;
  @AutoClose private final Threads threads = new Threads();
  private final Lookups lookups;

  PageScenarioTest() {
    world.plan.compactedMaxAgeMs = COMPACTED_MAX_AGE / MS;
    world.plan.maxAgeMs = MAX_AGE / MS;
    Workers workers = new Workers(world.plan, world.timeline);
    FetchCache cache = Caches.open(world.storage, world.plan.fetchSettings(), workers);
    Caller caller = new Caller(world, workers, cache);
    pages = caller.pages;
    lookups = new Lookups(caller.readContext.logs(), pages, threads, cache.account());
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
