package io.recordcache;

import io.recordcache.internal.attach.Attachments;
import io.recordcache.internal.client.KafkaBrokers;
import io.recordcache.internal.client.NoBrokers;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.metrics.StatsBean;
import io.recordcache.internal.pages.Pages;
import io.recordcache.internal.query.QueryReader;
import io.recordcache.internal.read.AsyncLookups;
import io.recordcache.internal.read.BackwardSource;
import io.recordcache.internal.read.Confirmations;
import io.recordcache.internal.read.ForwardSource;
import io.recordcache.internal.read.LiveLogs;
import io.recordcache.internal.read.Logs;
import io.recordcache.internal.read.Lookups;
import io.recordcache.internal.read.OfflineLogs;
import io.recordcache.internal.read.ReadContext;
import io.recordcache.internal.read.StaleIfUnreachableLogs;
import io.recordcache.internal.read.Threads;
import io.recordcache.internal.read.WatchedBrokers;
import io.recordcache.internal.read.Windows;
import io.recordcache.internal.security.CredentialsDigest;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.internal.stored.Counters;
import io.recordcache.internal.stored.FetchSettings;
import io.recordcache.internal.stored.TopicCount;
import io.recordcache.internal.table.IndexBudget;
import io.recordcache.internal.table.TableContext;
import io.recordcache.internal.table.Tables;
import io.recordcache.internal.transport.Brokers;
import io.recordcache.internal.transport.ClientSettings;
import io.recordcache.internal.wire.ClientVersions;
import io.recordcache.internal.wire.Wire;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.internal.TimeLimited;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serializer;
import org.jspecify.annotations.Nullable;

/** Puts a cache's parts together, checks arguments, and closes the parts in order. */
final class DefaultRecordCache implements RecordCache, TopicCount.Source {
  private static final long DEFAULT_STORAGE_BYTES = 256 << 20;

  private final Threads threads = new Threads();
  private final RecordStorage storage;
  private final FetchCache fetchCache;
  private final Decoder decoder;
  private final Pages pages;
  private final Logs logs;
  private final ReadContext reads;
  private final Lookups lookups;
  private final AsyncLookups asyncLookups;
  private final Tables tables;
  private final FetchService service;
  private final Attachments attachments;
  private final @Nullable StatsBean<?> bean;
  private final boolean offline;
  private final boolean ownsFetchCache;
  private final AtomicBoolean closed = new AtomicBoolean();

  /** Kept from just before the storage is closed, when it stops answering. */
  private volatile @Nullable StorageStats finalStorageStats;

  DefaultRecordCache(RecordCacheBuilder options) {
    ClientVersions.check();
    ClientSettings client = ClientSettings.parse(options.config);
    offline = options.offline;
    Brokers brokers =
        offline || client.bootstrapServers().isEmpty()
            ? new NoBrokers()
            : new KafkaBrokers(options.config, client, threads, threads.factory("io"));
    storage =
        options.storage != null
            ? TimeLimited.of(options.storage)
            : RecordStorage.inMemory(
                Math.min(DEFAULT_STORAGE_BYTES, Runtime.getRuntime().maxMemory() / 4));
    threads.outlastHangsOf(storage);
    MemoryAccount account = new MemoryAccount(options.readAheadBytes);
    FetchSettings settings = options.fetchSettings(client);

    decoder = new Decoder(options.maxBatchBytes, options.decodeThreads, account);
    FetchCache sharedCache = FetchService.sharedCache(options);
    ownsFetchCache = sharedCache == null;
    fetchCache =
        sharedCache != null
            ? sharedCache
            : new FetchCache(storage, settings, threads, account, decoder);
    OfflineLogs stored =
        new OfflineLogs(fetchCache.catalog(), decoder, client, options.offlineCluster);
    logs = offline ? stored : connect(options, client, brokers, stored, settings.maxAgeMs());
    long storeBytes = Windows.storeBytes(storageStats().maxBytes());
    account.limitUnstored(2 * Math.min(storeBytes, Integer.MAX_VALUE));
    reads =
        new ReadContext(
            logs,
            fetchCache,
            new Windows(options.readAheadBytes, storeBytes, client.requestTimeoutMs()));
    pages =
        new Pages(
            fetchCache.catalog(),
            decoder,
            threads,
            new Pages.Settings(
                options.decodedBytes, Pages.MIN_STORED_BATCH_BYTES, client.readCommitted()));
    lookups = new Lookups(logs, pages, threads, account);
    asyncLookups = new AsyncLookups(lookups, threads, account);
    TableContext tableContext =
        new TableContext(
            logs,
            fetchCache,
            decoder,
            lookups,
            storage,
            client,
            settings,
            new IndexBudget(account, options.indexBytes),
            account.newPool(options.followBytes),
            reads.windows().maxBytes(),
            offline);

    service = new FetchService(fetchCache);
    attachments = new Attachments(service);
    bean = options.jmx ? StatsBean.register(options.config, this::stats) : null;
    tables =
        new Tables(
            tableContext,
            threads.factory("table"),
            threads::callback,
            asyncLookups,
            this::registerTableBean);
  }

  private Logs connect(
      RecordCacheBuilder options,
      ClientSettings client,
      Brokers brokers,
      OfflineLogs stored,
      long maxAgeMs) {
    long staleMs = TimeUnit.MILLISECONDS.convert(options.staleIfUnreachable);
    Map<String, Object> config = options.config;
    Confirmations confirmations =
        new Confirmations(fetchCache, staleMs, () -> CredentialsDigest.of(config));
    WatchedBrokers watched = new WatchedBrokers(brokers, confirmations, threads);
    LiveLogs live = new LiveLogs(fetchCache, watched, client);
    return staleMs == 0
        ? live
        : new StaleIfUnreachableLogs(live, watched, confirmations, fetchCache, stored, maxAgeMs);
  }

  private Runnable registerTableBean(String topic, Supplier<TableStatus> status) {
    StatsBean<?> ofTable = bean == null ? null : bean.registerTable(topic, status);
    return ofTable == null ? () -> {} : ofTable::close;
  }

  @Override
  public Optional<ConsumerRecord<byte[], byte[]>> get(TopicPartition partition, long offset) {
    Arguments.checkOffset(partition, offset);
    checkOpen();
    return lookups.get(partition, offset);
  }

  @Override
  public Optional<ConsumerRecord<byte[], byte[]>> get(RecordAddress address) {
    Objects.requireNonNull(address, "address");
    checkOpen();
    return lookups.get(address);
  }

  @Override
  public <K, V> Optional<ConsumerRecord<K, V>> get(
      TopicPartition partition, long offset, Deserializer<K> keys, Deserializer<V> values) {
    Deserializers<K, V> deserializers = new Deserializers<>(keys, values);
    return get(partition, offset).map(deserializers);
  }

  @Override
  public CompletableFuture<Optional<ConsumerRecord<byte[], byte[]>>> getAsync(
      TopicPartition partition, long offset) {
    checkOpen();
    return asyncLookups.getAsync(new RecordAddress(partition, offset), Function.identity());
  }

  @Override
  public <K, V> CompletableFuture<Optional<ConsumerRecord<K, V>>> getAsync(
      TopicPartition partition, long offset, Deserializer<K> keys, Deserializer<V> values) {
    checkOpen();
    return asyncLookups.getAsync(
        new RecordAddress(partition, offset), new Deserializers<>(keys, values));
  }

  @Override
  public Map<RecordAddress, ConsumerRecord<byte[], byte[]>> getAll(
      Collection<RecordAddress> addresses) {
    checkOpen();
    return lookups.getAll(List.copyOf(addresses), Function.identity());
  }

  @Override
  public <K, V> Map<RecordAddress, ConsumerRecord<K, V>> getAll(
      Collection<RecordAddress> addresses, Deserializer<K> keys, Deserializer<V> values) {
    checkOpen();
    return lookups.getAll(List.copyOf(addresses), new Deserializers<>(keys, values));
  }

  @Override
  public Map<RecordAddress, CompletableFuture<Optional<ConsumerRecord<byte[], byte[]>>>>
      getAllAsync(Collection<RecordAddress> addresses) {
    checkOpen();
    return asyncLookups.getAllAsync(List.copyOf(addresses), Function.identity());
  }

  @Override
  public <K, V> Map<RecordAddress, CompletableFuture<Optional<ConsumerRecord<K, V>>>> getAllAsync(
      Collection<RecordAddress> addresses, Deserializer<K> keys, Deserializer<V> values) {
    checkOpen();
    return asyncLookups.getAllAsync(List.copyOf(addresses), new Deserializers<>(keys, values));
  }

  @Override
  public RecordReader read(TopicPartition partition) {
    Arguments.checkPartition(partition);
    return readForward(partition, -1, Long.MAX_VALUE);
  }

  @Override
  public RecordReader read(TopicPartition partition, long from, long to) {
    Arguments.checkRange(partition, from, to);
    return readForward(partition, from, to);
  }

  private RecordReader readForward(TopicPartition partition, long from, long to) {
    checkOpen();
    ForwardSource source = ForwardSource.open(reads, partition, from, to, false);
    return decoder.forward(partition, source, source.range().from(), source.range().to());
  }

  @Override
  public RecordReader readBackward(TopicPartition partition, long to) {
    Arguments.checkOffset(partition, to);
    checkOpen();
    BackwardSource source = BackwardSource.open(reads, partition, to);
    return decoder.backward(partition, source, source.to());
  }

  @Override
  public RecordReader read(ReadQuery query) {
    Objects.requireNonNull(query, "query");
    checkOpen();
    if (offline && query.selection.follow()) {
      throw new IllegalStateException("An offline cache cannot follow a topic");
    }
    return new QueryReader(reads, decoder, query.selection);
  }

  @Override
  public RecordTable<byte[], byte[]> table(String topic) {
    return tables.open(topic, key -> key, record -> record);
  }

  @Override
  public <K, V> RecordTable<K, V> table(String topic, Serde<K> keys, Serde<V> values) {
    Serializer<K> serializer = Objects.requireNonNull(keys, "keys").serializer();
    Deserializers<K, V> deserializers =
        new Deserializers<>(
            keys.deserializer(), Objects.requireNonNull(values, "values").deserializer());
    return tables.open(
        topic, key -> serializer.serialize(topic, new RecordHeaders(), key), deserializers);
  }

  @Override
  public FetchResult fetch(FetchQuery query) {
    checkOpen();
    return FetchResults.of(query, Failures.await(logs.fetch(query)), decoder);
  }

  @Override
  public List<TopicPartition> partitions(String topic) {
    return describe(topic).stream().map(key -> new TopicPartition(topic, key.partition())).toList();
  }

  @Override
  public Uuid topicId(String topic) {
    return Wire.topicId(describe(topic).get(0));
  }

  private List<PartitionKey> describe(String topic) {
    Objects.requireNonNull(topic, "topic");
    checkOpen();
    return Failures.await(logs.partitions(topic));
  }

  @Override
  public OffsetRange offsets(TopicPartition partition) {
    Arguments.checkPartition(partition);
    checkOpen();
    Watermarks watermarks = Failures.await(logs.bounds(partition, null)).watermarks();
    return new OffsetRange(watermarks.logStart(), watermarks.end(logs.readCommitted()));
  }

  @Override
  public OptionalLong offsetAt(TopicPartition partition, Instant time) {
    Arguments.checkPartition(partition);
    checkOpen();
    return Failures.await(logs.offsetAt(partition, Arguments.firstTimestampAtOrAfter(time)));
  }

  @Override
  public WarmResult warm(TopicPartition partition, long from, long to) {
    return warm(partition, from, to, progress -> {});
  }

  @Override
  public WarmResult warm(
      TopicPartition partition, long from, long to, Consumer<WarmProgress> progress) {
    Arguments.checkRange(partition, from, to);
    Objects.requireNonNull(progress, "progress");
    checkOpen();
    try (ForwardSource source = ForwardSource.open(reads, partition, from, to, true)) {
      OffsetRange range = source.range();
      for (Slice batches = source.read(from);
          batches != null;
          batches = source.read(batches.to())) {
        checkOpen();
        long position = Math.min(batches.to(), range.to());
        progress.accept(new WarmProgress(range, position, source.bytesDownloaded()));
      }
      Failures.await(fetchCache.flushed(source.key()));
      fetchCache.catalog().partition(source.key()).writer().flush();
      return new WarmResult(
          range, source.bytesDownloaded(), fetchCache.catalog().missing(source.key(), range));
    }
  }

  @Override
  public <C extends KafkaConsumer<?, ?>> C attach(C consumer) {
    Objects.requireNonNull(consumer, "consumer");
    checkOpen();
    if (offline) {
      throw new IllegalStateException("A consumer cannot be attached to an offline cache");
    }
    attachments.attach(consumer);
    return consumer;
  }

  @Override
  public void invalidate(TopicPartition partition) {
    Arguments.checkPartition(partition);
    checkOpen();
    tables.invalidate(partition.topic());
    try {
      fetchCache.catalog().invalidate(logs.clusterId(), partition);
      erase(partition);
    } catch (KafkaException e) {
      checkOpen(); // A storage that was closed under the call is not at fault.
      throw e;
    } finally {
      pages.forget(partition); // Until now, more could be made of its batches.
    }
  }

  private void erase(TopicPartition invalidated) {
    try {
      while (storage.eraseSome()) {}
    } catch (RuntimeException e) {
      fetchCache.counters().error();
      throw new KafkaException(
          invalidated + " is forgotten, but its bytes may still be in the files: " + e.getMessage(),
          e);
    }
  }

  FetchService service() {
    return service;
  }

  @Override
  public Runnable watchTopicCounts(Consumer<TopicCount> watcher) {
    return fetchCache.counters().watch(watcher);
  }

  @Override
  public CacheStats stats() {
    StorageStats stored = storageStats();
    Counters counters = fetchCache.counters();
    return new CacheStats(
        counters.hits(),
        counters.misses(),
        counters.bytesFromCache(),
        counters.bytesFromBrokers(),
        counters.inserts(),
        stored.evictions(),
        counters.invalidations(),
        counters.bypasses(),
        counters.errors() + stored.errors(),
        stored.sizeInBytes(),
        stored.maxBytes());
  }

  private StorageStats storageStats() {
    StorageStats live = finalStorageStats == null ? fetchCache.catalog().storageStats() : null;
    return Objects.requireNonNullElse(
        live, Objects.requireNonNullElse(finalStorageStats, new StorageStats(0, 0, 0, 0)));
  }

  private void checkOpen() {
    if (closed.get()) {
      throw Failures.closed();
    }
  }

  @Override
  public void close() {
    if (closed.getAndSet(true)) {
      return;
    }
    try (storage;
        decoder;
        bean) {
      tables.close();
      attachments.close();
      lookups.close();
      logs.close();
      threads.close();
      if (ownsFetchCache) {
        fetchCache.close();
      }
      finalStorageStats = storageStats();
    }
  }
}
