package io.recordcache.simulation;

import io.recordcache.FetchQuery;
import io.recordcache.RecordAddress;
import io.recordcache.internal.cursor.Decoder;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.pages.Page;
import io.recordcache.internal.pages.Pages;
import io.recordcache.internal.read.Bounds;
import io.recordcache.internal.read.Chunk;
import io.recordcache.internal.read.LiveLogs;
import io.recordcache.internal.read.Lookups;
import io.recordcache.internal.read.QueryAnswer;
import io.recordcache.internal.read.ReadContext;
import io.recordcache.internal.read.Threads;
import io.recordcache.internal.read.Windows;
import io.recordcache.internal.table.IndexBudget;
import io.recordcache.internal.table.TableContext;
import io.recordcache.internal.transport.ClientSettings;
import io.recordcache.simulation.Oracle.Call;
import io.recordcache.storage.RecordStorage;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.TopicPartition;

/** Makes the calls that stand behind {@code get}, {@code fetch} and {@code offsets}. */
final class Caller extends Client {
  static final int TIMEOUT_MS = 1500;

  final LiveLogs logs;
  final ReadContext readContext;

  /** Its heap is never full, so that nothing in it is left to chance. It holds nothing to close. */
  final Pages pages;

  private final FetchCache cache;
  private final ClientSettings settings;
  private final List<RecordAddress> lookedUp = new ArrayList<>();
  private final long openedAt = timeline.now();

  Caller(World world, Workers workers, FetchCache cache) {
    this(world, workers, cache, world.plan.below(Cluster.PRINCIPALS), !world.plan.oneIn(3));
  }

  Caller(World world, Workers workers, FetchCache cache, int principal, boolean readCommitted) {
    super(world, workers, "caller");
    connection.logIn(principal, readCommitted);
    this.cache = cache;
    settings =
        new ClientSettings(
            List.of("model"),
            connection.readCommitted,
            "",
            TIMEOUT_MS,
            false,
            TIMEOUT_MS,
            Workers.BACKOFF_MS,
            Workers.BACKOFF_MS);
    pages =
        new Pages(
            cache.catalog(),
            new Decoder(1 << 20, 1, new MemoryAccount()),
            workers,
            new Pages.Settings(1 << 20, 0, connection.readCommitted));
    logs = new LiveLogs(cache, connection, settings);
    readContext =
        new ReadContext(
            new WaitingLogs(logs, timeline),
            cache,
            new Windows(64 << 20, Long.MAX_VALUE, TIMEOUT_MS));
  }

  /** For a table that reads through this caller, so many bytes at a time. */
  TableContext tableContext(RecordStorage indexStorage, int fetchBytes, Threads unusedThreads) {
    return new TableContext(
        logs,
        cache,
        new Decoder(1 << 20, 1, new MemoryAccount()),
        new Lookups(readContext.logs(), pages, unusedThreads, cache.account()),
        indexStorage,
        settings,
        plan.fetchSettings(),
        new IndexBudget(cache.account(), 1 << 20),
        cache.account().newPool(1 << 20),
        fetchBytes,
        false);
  }

  @Override
  void act() {
    int partition = plan.below(plan.partitions);
    Call call = oracle.begin(connection, partition);
    if (plan.oneIn(10)) {
      whenDone(
          logs.bounds(topicPartition(partition), null),
          bounds -> oracle.checkBounds(call, bounds.watermarks()),
          () -> {});
    } else if (plan.oneIn(4)) {
      fetch();
    } else if (!lookedUp.isEmpty() && plan.oneIn(2)) {
      RecordAddress again = plan.oneOf(lookedUp);
      lookUp(again.partition().partition(), again.offset());
    } else {
      lookUp(partition, world.someOffset(partition));
    }
  }

  /** Checks the batches and the record in them, which may have pages built. */
  private void lookUp(int partition, long offset) {
    TopicPartition at = topicPartition(partition);
    Call call = oracle.begin(connection, partition);
    lookedUp.add(new RecordAddress(at, offset));
    Bounds leased = logs.peekBounds(at);
    Page stored = leased == null ? null : pages.load(leased.key(), offset);
    if (stored != null && logs.serves(at, null, offset, stored)) {
      check(call, offset, stored.record(at, offset));
    }
    whenDone(
        get(partition, offset),
        chunk -> {
          check(call, offset, chunk.slices());
          if (!chunk.slices().isEmpty()) {
            check(call, offset, pages.find(chunk.key(), at, chunk.slices().get(0), offset));
          }
        },
        () -> {});
  }

  /** Checks all that the pages on the heap would answer at this moment. */
  void checkPages() {
    for (RecordAddress address : lookedUp) {
      TopicPartition at = address.partition();
      Page page = pages.onHeap(at, address.offset());
      if (page != null) {
        Call call = oracle.begin(connection, at.partition());
        if (logs.serves(at, null, address.offset(), page)) {
          world.pageHits++;
          check(call, address.offset(), page.record(at, address.offset()));
        }
      }
    }
  }

  private void check(Call call, long offset, ConsumerRecord<byte[], byte[]> record) {
    oracle.checkOffset(call, offset, record == null ? Batch.NONE : record.timestamp());
  }

  private CompletableFuture<Chunk> get(int partition, long offset) {
    timeline.note(() -> connection.name + " gets " + partition + "@" + offset);
    int maxBytes = plan.byteLimit();
    Chunk stored = logs.peek(topicPartition(partition), offset, maxBytes);
    return stored != null
        ? CompletableFuture.completedFuture(stored)
        : logs.read(topicPartition(partition), offset, maxBytes);
  }

  /** Returns the offset to go on from. */
  private long check(Call call, long offset, List<Slice> slices) {
    timeline.note(
        () ->
            "%s has %s for %d@%d"
                .formatted(connection.name, Served.describe(slices), call.partition(), offset));
    if (slices.isEmpty()) {
      oracle.checkOutside(call, offset);
      return offset;
    }
    Served served = Served.byVerdicts(offset, slices);
    oracle.checkServed(call, served);
    return served.to();
  }

  private void fetch() {
    FetchQuery.Builder builder =
        FetchQuery.builder()
            .maxBytes(plan.byteLimit())
            .maxPartitionBytes(plan.byteLimit())
            .maxWait(Duration.ofMillis(plan.oneOf(0, 0, 200)));
    Map<TopicPartition, Call> calls = new LinkedHashMap<>();
    for (int partition = 0; partition < plan.partitions; partition++) {
      builder.add(topicPartition(partition), world.someOffset(partition));
      calls.put(topicPartition(partition), oracle.begin(connection, partition));
    }
    FetchQuery query = builder.build();
    timeline.note(() -> connection.name + " fetches " + query);
    whenDone(
        logs.fetch(query),
        answers ->
            calls.forEach((at, call) -> check(call, query.offsets().get(at), answers.get(at))),
        () -> {});
  }

  private void check(Call call, long offset, QueryAnswer answer) {
    if (answer.error() instanceof LogTruncationException) {
      // Fetches that follow one another count as one read, which may have begun at any time.
      new Rebuild(world, new Call(connection, call.partition(), openedAt, 0)).checkFailure();
    } else if (answer.error() instanceof OffsetOutOfRangeException) {
      oracle.checkOutside(call, offset);
    } else if (answer.error() == null && !answer.watermarks().isKnown()) {
      throw oracle.wrong(call, "got neither watermarks nor an error");
    } else if (!answer.slices().isEmpty()) {
      check(call, offset, answer.slices());
    }
  }

  @Override
  void leave() {
    logs.close();
  }

  @Override
  void replay() {
    for (int partition = 0; partition < plan.partitions; partition++) {
      Watermarks watermarks = world.cluster.current(partition).log().watermarks();
      for (long offset = watermarks.logStart();
          watermarks.contains(offset, connection.readCommitted); ) {
        Call call = oracle.begin(connection, partition);
        CompletableFuture<Chunk> chunk = get(partition, offset);
        timeline.runUntilDone(chunk);
        offset = check(call, offset, chunk.join().slices());
      }
    }
  }
}
