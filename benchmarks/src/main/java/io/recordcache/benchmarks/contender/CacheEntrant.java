package io.recordcache.benchmarks.contender;

import io.recordcache.RecordCache;
import io.recordcache.RecordCacheBuilder;
import io.recordcache.benchmarks.fixture.Medium;
import io.recordcache.benchmarks.fixture.MeteredCache;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.RawLog;
import java.io.IOException;
import java.util.Map;

/** An entrant with a cache. Unless only half of the log fits, a turn that downloads fails. */
abstract class CacheEntrant implements Entrant {
  final RecordCache cache;

  private final MeteredCache metered;
  private final boolean warm;

  CacheEntrant(Contender contender, String address) throws IOException {
    Dataset dataset = contender.dataset();
    RecordCacheBuilder builder = RecordCache.builder(Map.of("bootstrap.servers", address));
    if (contender.is(Trait.TWO_DECODERS)) {
      builder.decodeThreads(2);
    }
    warm = !contender.is(Trait.HALF_FITS);
    metered =
        new MeteredCache(
            builder,
            contender.is(Trait.DEFAULTS)
                ? null
                : contender.is(Trait.DISK) ? Medium.DISK : Medium.MEMORY,
            warm ? MeteredCache.ROOM_TO_SPARE : RawLog.sizes(address, dataset).getSum() / 2);
    cache = metered.cache;
    if (warm) {
      metered.fill(dataset);
      metered.takeDownloaded();
    }
  }

  @Override
  public final void endTurn() {
    if (warm) {
      metered.checkWarm();
    } else {
      metered.takeDownloaded();
    }
  }

  @Override
  public void close() throws IOException {
    metered.close();
  }
}
