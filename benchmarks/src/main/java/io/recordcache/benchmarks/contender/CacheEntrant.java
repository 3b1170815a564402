package io.recordcache.benchmarks.contender;

import io.recordcache.RecordCache;
import java.io.IOException;

/** An entrant with a cache. Unless only half of the log fits, a turn that downloads fails. */
abstract class CacheEntrant implements Entrant {
  final RecordCache cache;

  private final MeteredCache metered;
  private final boolean warm;

  CacheEntrant(Contender contender, String address) throws IOException {
    warm = !contender.is(Trait.HALF_FITS);
    metered = new MeteredCache(contender, address);
    cache = metered.cache;
    if (warm) {
      metered.fill();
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
