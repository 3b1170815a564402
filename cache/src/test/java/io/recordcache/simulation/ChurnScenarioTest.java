package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.read.Chunk;
import io.recordcache.storage.PartitionKey;
import java.lang.ref.WeakReference;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What is kept of a partition that is idle or deleted. */
class ChurnScenarioTest {
  private final World world = new World(new Plan(), null);
  private final Workers workers = new Workers(world.plan, world.timeline);
  private final FetchCache cache = Caches.open(world.storage, world.plan.fetchSettings(), workers);
  private final Caller caller = new Caller(world, workers, cache);
  private final PartitionKey key = world.cluster.current(0).route.key();
  private final TopicPartition partition = Client.topicPartition(0);

  @BeforeEach
  void cacheOneRecord() {
    world.cluster.set(0, new Log().append(1, -1, List.of("a=1")).replicated(1));
    read();
  }

  private Slice read() {
    CompletableFuture<Chunk> chunk = caller.logs.read(partition, 0, 1000);
    world.timeline.runFor(50 * MS);
    return chunk.getNow(null).slices().get(0);
  }

  private void idle() {
    world.timeline.runFor(world.plan.idleNanos + 10_000 * MS);
  }

  @Test
  void anIdlePartitionIsFreedAndKeepsItsBatches() {
    WeakReference<Object> state = new WeakReference<>(cache.catalog().find(key));
    idle();

    Awaitility.await()
        .until(
            () -> {
              System.gc();
              return state.get() == null;
            });
    assertThat(read().wasDownloaded()).isFalse();
  }

  @Test
  void aPartitionThatOnlyHitsIsNotFreed() {
    Object state = cache.catalog().find(key);
    for (int second = 0; second < 200; second++) {
      assertThat(caller.logs.peek(partition, 0, 1000)).isNotNull();
      world.timeline.runFor(1000 * MS);
    }

    assertThat(cache.catalog().find(key)).isSameAs(state);
  }

  @Test
  void anInvalidationReachesAFreedPartitionAndWhatItHadServed() {
    Slice served = read();
    idle();
    cache.catalog().invalidate(null, partition);

    assertThat(read().wasDownloaded()).isTrue();
    assertThat(caller.logs.recheck(partition, served)).isNull();
  }

  @Test
  void aDeletedTopicIsForgottenWithoutAnotherCall() {
    world.cluster.deleteTopic(1_000_000 * MS);
    world.timeline.runFor(20_000 * MS);

    assertThat(world.storage.partitions()).isEmpty();
    assertThat(cache.catalog().find(key)).isNull();
  }

  @Test
  void aBrokerThatDoesNotKnowTheTopicForAMomentCostsNoBatch() {
    world.cluster.forgetTopicIds(2800 * MS);
    world.timeline.runFor(20_000 * MS);

    assertThat(read().wasDownloaded()).isFalse();
  }
}
