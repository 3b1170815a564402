package io.recordcache.internal.fetch.lease;

import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.fetch.compaction.CompactionRules;
import io.recordcache.internal.fetch.compaction.PartitionChecks;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.stored.CachedPartition;
import io.recordcache.internal.stored.Catalog;
import io.recordcache.internal.stored.Counters;
import io.recordcache.internal.stored.FetchSettings;
import io.recordcache.internal.transport.Environment;
import io.recordcache.internal.transport.Stamp;
import io.recordcache.internal.transport.Ticket;
import io.recordcache.storage.RecordStorage;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The services and settings that all parts of one fetch cache use. Thread-safe. */
public final class FetchContext {
  private final Catalog catalog;
  private final FetchSettings settings;
  private final Environment environment;
  private final MemoryAccount account;
  private final CompactionRules compaction;
  private final PerPartition<PartitionChecks> checks;
  private final Counters counters = new Counters();
  private final Bypasses bypasses = new Bypasses(counters);
  private final AtomicLong tickets = new AtomicLong();
  private final List<PerPartition<?>> swept = new CopyOnWriteArrayList<>();
  private final AtomicBoolean sweeping = new AtomicBoolean();

  public FetchContext(
      RecordStorage storage,
      FetchSettings settings,
      Environment environment,
      MemoryAccount account,
      Decoder decoder) {
    this.settings = settings;
    this.environment = environment;
    this.account = account;
    catalog = new Catalog(storage, settings, environment, counters, account);
    compaction = new CompactionRules(catalog, settings, environment, account, decoder, this::stamp);
    checks =
        new PerPartition<>(partition -> new PartitionChecks(compaction, partition), ended -> {});
    swept.add(checks);
  }

  public Catalog catalog() {
    return catalog;
  }

  public FetchSettings settings() {
    return settings;
  }

  public Environment environment() {
    return environment;
  }

  public MemoryAccount account() {
    return account;
  }

  public Counters counters() {
    return counters;
  }

  public Bypasses bypasses() {
    return bypasses;
  }

  public CompactionRules compaction() {
    return compaction;
  }

  public long nanoTime() {
    return environment.nanoTime();
  }

  public long currentTimeMillis() {
    return environment.currentTimeMillis();
  }

  /**
   * Whether batches are older than the user's {@code maxAge}.
   *
   * @param downloaded whether they come straight from a download, which has a moment to reach its
   *     reader
   */
  public boolean isPastMaxAge(long fetchedAtMs, boolean downloaded) {
    long limit = settings.maxAgeMs();
    if (limit == Long.MAX_VALUE) {
      return false;
    }
    // A negative age means that the clock was set back, by an unknown amount.
    long age = currentTimeMillis() - fetchedAtMs;
    return age < 0 || age >= Math.max(limit, downloaded ? CompactionRules.DOWNLOAD_GRACE_MS : 0);
  }

  /** Marks the start of a call: whatever is sent from now on counts as sent after it. */
  public Ticket callStart() {
    return new Ticket(tickets.get());
  }

  /** The present moment, which is before every request that is yet to be sent. */
  public Stamp stamp() {
    return new Stamp(new Ticket(tickets.incrementAndGet()), nanoTime(), currentTimeMillis());
  }

  /** State for each partition, which is dropped soon after the catalog has freed the partition. */
  public <T> PerPartition<T> perPartition(Supplier<T> create, Consumer<T> dropped) {
    PerPartition<T> state = new PerPartition<>(partition -> create.get(), dropped);
    swept.add(state);
    return state;
  }

  /**
   * A partition's compaction checks, for a new lease. The first lease starts the sweep of idle
   * partitions, so an offline cache, which has no leases, keeps what it opens.
   */
  PartitionChecks checksFor(CachedPartition partition) {
    if (!sweeping.get() && !sweeping.getAndSet(true)) {
      sweepLater();
    }
    return checks.get(partition);
  }

  private void sweepLater() {
    Future<?> unused =
        environment.schedule(settings.sweepNanos(), () -> environment.write(this::sweep));
  }

  private void sweep() {
    try {
      catalog.sweep();
      swept.forEach(state -> state.dropIf(CachedPartition::isFreed));
    } finally {
      sweepLater();
    }
  }

  /** Writes every partition's latest state. Call it once the environment's threads have ended. */
  public void close() {
    swept.forEach(state -> state.dropIf(any -> true));
    catalog.close();
  }
}
