package io.recordcache;

import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.internal.stored.FetchSettings;
import io.recordcache.internal.transport.ClientSettings;
import io.recordcache.storage.RecordStorage;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Builds a {@link RecordCache}. Not thread-safe. A value out of range is refused at once. */
public final class RecordCacheBuilder extends FetchService.Builder<RecordCache> {
  final Map<String, Object> config;
  @Nullable RecordStorage storage;
  Duration maxStaleness = Duration.ofSeconds(5);
  Duration staleIfUnreachable = Duration.ZERO;
  Duration compactedMaxAge = Duration.ofMinutes(5);
  @Nullable Pattern appendOnlyTopics;
  @Nullable Duration maxAge;
  @Nullable Pattern topics;
  long decodedBytes = withinHeap(256 << 20);
  int decodeThreads = 1;
  long readAheadBytes = MemoryAccount.defaultReadAheadBytes();
  long indexBytes = Runtime.getRuntime().maxMemory() / 4;
  long followBytes = Runtime.getRuntime().maxMemory() / 8;
  int maxBatchBytes = 256 << 20;
  boolean offline;
  @Nullable String offlineCluster;
  boolean jmx = true;

  RecordCacheBuilder(Map<String, ?> config) {
    this.config = new HashMap<>(config);
  }

  /**
   * Where batches are kept. The cache closes it, so each cache needs its own. By default, 256 MiB
   * in memory, or a quarter of the heap if that is less.
   */
  public RecordCacheBuilder storage(RecordStorage storage) {
    this.storage = Objects.requireNonNull(storage, "storage");
    return this;
  }

  /**
   * How long a broker's confirmation of a partition lasts, 5 seconds by default. Zero asks the
   * broker before every hit, and before every batch of a reader.
   */
  public RecordCacheBuilder maxStaleness(Duration maxStaleness) {
    this.maxStaleness = notNegative("maxStaleness", maxStaleness);
    return this;
  }

  /**
   * How long after its last confirmation a partition is served from the storage while its leader
   * cannot be reached, across a restart too. Zero, the default, is never. It holds for tables and
   * the cache's own reads, not for attached consumers.
   *
   * <p>Only the credentials and bootstrap servers that were confirmed get anything, and a broker's
   * refusal ends it at once. What is not stored is a {@link NotCachedException}.
   */
  public RecordCacheBuilder staleIfUnreachable(Duration staleIfUnreachable) {
    this.staleIfUnreachable = notNegative("staleIfUnreachable", staleIfUnreachable);
    return this;
  }

  /**
   * How long a record may be served after compaction has erased it, 5 minutes by default. A
   * partition in use is checked that often, at the cost of one batch. No value lets a deleted key
   * come back.
   */
  public RecordCacheBuilder compactedMaxAge(Duration compactedMaxAge) {
    this.compactedMaxAge = notNegative("compactedMaxAge", compactedMaxAge);
    return this;
  }

  /**
   * Declares that topics whose whole name matches are never compacted, for principals that may not
   * read topic settings. The broker's word, or a gap in the log, overrules it. None by default.
   */
  public RecordCacheBuilder appendOnlyTopics(Pattern appendOnlyTopics) {
    this.appendOnlyTopics = Objects.requireNonNull(appendOnlyTopics, "appendOnlyTopics");
    return this;
  }

  /** How long any batch may be served after its fetch. No limit by default. */
  public RecordCacheBuilder maxAge(Duration maxAge) {
    this.maxAge = notNegative("maxAge", maxAge);
    return this;
  }

  /** Caches only topics whose whole name matches; others pass through. All by default. */
  public RecordCacheBuilder topics(Pattern topics) {
    this.topics = Objects.requireNonNull(topics, "topics");
    return this;
  }

  /**
   * Heap for the records that {@code get} uses again, kept so that each can be read without its
   * batch. Regular JSON takes about half of its plain size there, and prose two thirds. Records
   * that do not fit are read in the same form from the storage, while that has room to spare. By
   * default 256 MiB, or an eighth of the heap if that is less.
   */
  public RecordCacheBuilder decodedBytes(long decodedBytes) {
    Arguments.checkAtLeast("decodedBytes", decodedBytes, 0);
    this.decodedBytes = decodedBytes;
    return this;
  }

  /**
   * How many threads decompress for a reader. With 1, the default, it is the reader's own. With
   * more, a pool that all readers share works ahead of them.
   */
  public RecordCacheBuilder decodeThreads(int decodeThreads) {
    Arguments.checkAtLeast("decodeThreads", decodeThreads, 1);
    this.decodeThreads = decodeThreads;
    return this;
  }

  /**
   * How much all readers together may download ahead of themselves. By default 64 MiB, or an eighth
   * of the heap if that is less.
   */
  public RecordCacheBuilder readAheadBytes(long readAheadBytes) {
    Arguments.checkAtLeast("readAheadBytes", readAheadBytes, 0);
    this.readAheadBytes = readAheadBytes;
    return this;
  }

  /**
   * Heap for the indexes of all {@linkplain RecordCache#table tables} together, at up to 48 bytes a
   * key. A quarter of the heap by default. A table whose index would pass it fails.
   */
  public RecordCacheBuilder indexBytes(long indexBytes) {
    Arguments.checkAtLeast("indexBytes", indexBytes, 0);
    this.indexBytes = indexBytes;
    return this;
  }

  /**
   * Heap for the keys that all readers from {@link RecordTable#follow} keep together. An eighth of
   * the heap by default. A reader that would pass it fails, and its table goes on.
   */
  public RecordCacheBuilder followBytes(long followBytes) {
    Arguments.checkAtLeast("followBytes", followBytes, 0);
    this.followBytes = followBytes;
    return this;
  }

  /** The largest decompressed batch, 256 MiB by default. Reading a larger one is an error. */
  public RecordCacheBuilder maxBatchBytes(int maxBatchBytes) {
    Arguments.checkAtLeast("maxBatchBytes", maxBatchBytes, 1);
    this.maxBatchBytes = maxBatchBytes;
    return this;
  }

  /**
   * Never connects and expires nothing: serves what is stored, with the last stored topic id and
   * bounds. A miss is a {@link NotCachedException}. It reads the cluster that was last read through
   * one of {@code bootstrap.servers}, which may be left out if only one cluster has the topic.
   */
  public RecordCacheBuilder offline(boolean offline) {
    this.offline = offline;
    return this;
  }

  /**
   * The id of the cluster that an {@link #offline} cache reads, whatever {@code bootstrap.servers}
   * is. It has no effect online.
   */
  public RecordCacheBuilder offlineCluster(String clusterId) {
    this.offlineCluster = Objects.requireNonNull(clusterId, "clusterId");
    return this;
  }

  /**
   * Whether the statistics are published until the cache is closed, as the platform MBean {@code
   * io.recordcache:type=RecordCache,name=<client.id>}. True by default.
   */
  public RecordCacheBuilder jmx(boolean jmx) {
    this.jmx = jmx;
    return this;
  }

  /**
   * Builds the cache, without connecting. If this throws, the storage is left open.
   *
   * @throws org.apache.kafka.common.config.ConfigException if a consumer setting is invalid
   */
  public RecordCache build() {
    return new DefaultRecordCache(this);
  }

  /** Not API. */
  @Override
  protected FetchService.Built<RecordCache> buildWithService() {
    DefaultRecordCache cache = new DefaultRecordCache(this);
    return new FetchService.Built<>(cache, cache.service());
  }

  FetchSettings fetchSettings(ClientSettings client) {
    return new FetchSettings(
        TimeUnit.NANOSECONDS.convert(maxStaleness),
        TimeUnit.MILLISECONDS.convert(compactedMaxAge),
        maxAge == null ? Long.MAX_VALUE : TimeUnit.MILLISECONDS.convert(maxAge),
        topics == null ? topic -> true : topics.asMatchPredicate(),
        appendOnlyTopics == null ? topic -> false : appendOnlyTopics.asMatchPredicate(),
        String.join(",", client.bootstrapServers()));
  }

  private static long withinHeap(long bytes) {
    return Math.min(bytes, Runtime.getRuntime().maxMemory() / 8);
  }

  private static Duration notNegative(String name, Duration value) {
    if (value.isNegative()) {
      throw new IllegalArgumentException(name + " must not be negative: " + value);
    }
    return value;
  }
}
