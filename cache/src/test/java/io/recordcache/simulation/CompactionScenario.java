package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.FetchQuery;
import io.recordcache.internal.fetch.CachingConnection;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.fetch.compaction.SmallSearch;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.read.Chunk;
import io.recordcache.internal.read.QueryAnswer;
import io.recordcache.internal.read.Threads;
import io.recordcache.internal.stored.LastCheck;
import io.recordcache.internal.table.SteppedTable;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * One partition of the model and a cache at default settings, for a history that is played step by
 * step. The topic begins compacted, with a day's {@code delete.retention.ms}.
 */
final class CompactionScenario {
  static final int MAY_READ_SETTINGS = 0;
  static final int ONLY_READ = 1;

  /** Longer than {@code compactedMaxAge}. */
  static final Duration LONG = Duration.ofMinutes(6);

  /** Long enough for the cache to stop reading the topic's settings. */
  static final Duration BREAK = Duration.ofSeconds(50);

  final Plan plan = new Plan();
  final World world;
  int principal = MAY_READ_SETTINGS;

  private Workers workers;
  private FetchCache cache;
  private Caller caller;
  private long serial;

  CompactionScenario() {
    this(1);
  }

  /** One with more partitions, which get the same writes and only {@link #fetchFromAll} reads. */
  CompactionScenario(int partitions) {
    plan.partitions = partitions;
    world = new World(plan, null);
  }

  /** A read that goes to the log's end, a batch at a time. */
  final class Reader {
    /** The offsets of the records that it has been given. */
    final List<Long> offsets = new ArrayList<>();

    private final Replay replay;
    private long position = log().watermarks().logStart();

    Reader() {
      open();
      replay = new Replay(cache.stamp(), true);
    }

    Reader backward() {
      replay.goBackward();
      return this;
    }

    Reader seek(long offset) {
      position = offset;
      return this;
    }

    Reader next() {
      Served served = fetch(position, replay);
      for (; position < served.to(); position++) {
        if (served.serials.get((int) (position - served.from)) != Batch.NONE) {
          offsets.add(position);
        }
      }
      return this;
    }

    /** What makes a table begin its build again. */
    boolean mayHaveOutlastedTombstones() {
      return replay.mayHaveOutlastedTombstones();
    }

    List<Long> toEnd() {
      while (position < log().end()) {
        next();
      }
      return offsets;
    }
  }

  Reader reader() {
    return new Reader();
  }

  List<Long> rebuild() {
    return reader().toEnd();
  }

  /** Whether a lookup finds a record at an offset. A miss downloads one batch. */
  boolean has(long offset) {
    open();
    return fetch(offset, null).serials.get(0) != Batch.NONE;
  }

  /** Sends a lookup's download on a connection that takes in its answer only after a time. */
  void downloadSlowly(long offset, Duration delay) {
    open();
    Caller slow = new Caller(world, workers, cache, principal, false);
    world.timeline.runUntilDone(slow.logs.bounds(Client.topicPartition(0), null));
    world.timeline.runFor(10 * MS);
    slow.connection.stall(delay.toNanos());
    var unused = slow.logs.read(Client.topicPartition(0), offset, 1);
    world.timeline.runFor(10 * MS);
  }

  /** A table that reads a batch at a time, and runs a task after each of its waits. */
  SteppedTable table(Threads unusedThreads, Runnable afterWait) {
    open();
    return new SteppedTable(
        caller.tableContext(RecordStorage.inMemory(1 << 20), 1, unusedThreads),
        Cluster.TOPIC,
        0,
        future -> {
          world.timeline.runUntilDone(future);
          afterWait.run();
        });
  }

  /** The error, or null, for a consumer's fetch of one batch. Only offsets tell its reads apart. */
  KafkaException poll(long offset) {
    return answerToPoll(offset).error();
  }

  /** Whether such a fetch is given a record at its offset. */
  boolean pollFinds(long offset) {
    List<Slice> slices = answerToPoll(offset).slices();
    return !slices.isEmpty() && Served.byVerdicts(offset, slices).serials.get(0) != Batch.NONE;
  }

  private QueryAnswer answerToPoll(long offset) {
    open();
    TopicPartition partition = Client.topicPartition(0);
    var answers =
        caller.logs.fetch(FetchQuery.builder().maxBytes(1).add(partition, offset).build());
    world.timeline.runUntilDone(answers);
    world.timeline.runFor(2 * MS);
    return answers.join().get(partition);
  }

  /** Begins a replay of each partition at an offset, all at once, and takes one batch of each. */
  void fetchFromAll(long offset) {
    open();
    CachingConnection connection = cache.connect(caller.connection);
    List<CompletableFuture<List<Reply>>> answers = new ArrayList<>();
    for (int partition = 0; partition < plan.partitions; partition++) {
      Route route = world.cluster.current(partition).route;
      List<Fetch.Part> parts = List.of(new Fetch.Part(route, offset, 1));
      answers.add(Caches.fetch(connection, new Fetch(route.leader(), parts, false, 0, 0, 1)));
    }
    answers.forEach(world.timeline::runUntilDone);
    answers.forEach(answer -> assertThat(answer.join().get(0).hasBatches()).isTrue());
    connection.release();
    world.timeline.runFor(2 * MS);
  }

  private Served fetch(long offset, Replay replay) {
    CompletableFuture<Chunk> chunk = caller.logs.read(Client.topicPartition(0), offset, 1, replay);
    world.timeline.runUntilDone(chunk);
    world.timeline.runFor(2 * MS);
    return Served.byVerdicts(offset, chunk.join().slices());
  }

  /** Opens the cache at its first use, so that a test can change the plan before. */
  private void open() {
    if (cache == null) {
      workers = new Workers(plan, world.timeline);
      cache = Caches.open(world.storage, plan.fetchSettings(), workers);
      caller = new Caller(world, workers, cache, principal, false);
    }
  }

  void restart() {
    workers.stop();
    caller.logs.close();
    cache.close();
    cache = null;
  }

  void pass(Duration time) {
    world.timeline.runFor(time.toNanos());
  }

  Log log() {
    return world.cluster.current(0).log();
  }

  void set(Log log) {
    for (int partition = 0; partition < plan.partitions; partition++) {
      world.cluster.set(partition, log.replicated(log.end()));
    }
  }

  /** Writes a batch for each record; see {@link Log#append}. */
  void write(String... records) {
    for (String record : records) {
      writeBatch(-1, List.of(record));
    }
  }

  void writeBatch(int producer, List<String> records) {
    set(log().append(++serial, producer, records));
  }

  void endTransaction(int producer, boolean commit) {
    set(log().endTransaction(++serial, producer, commit));
  }

  void configure(boolean compacted, Duration deleteRetention) {
    world.cluster.configure(compacted, deleteRetention.toMillis());
  }

  /** One pass of the leader's cleaner over the whole log. */
  void clean() {
    set(cleaned(log(), world.cluster.settings().deleteRetentionMs()));
  }

  /** One that ends at an offset. */
  void cleanBelow(long offset) {
    long retentionMs = world.cluster.settings().deleteRetentionMs();
    set(Cleaner.clean(log(), offset, world.timeline.brokerMs(), retentionMs, any -> false));
  }

  private Log cleaned(Log log, long deleteRetentionMs) {
    return Cleaner.clean(
        log, log.end(), world.timeline.brokerMs(), deleteRetentionMs, any -> false);
  }

  /** The log after two passes that keep no tombstone. */
  Log withoutTombstones() {
    return cleaned(cleaned(log(), 0), 0);
  }

  /** As if the settings had been changed for two passes, and changed back. */
  void eraseTombstones() {
    set(withoutTombstones());
  }

  /** Moves the leader to another broker, whose replica is this log. */
  void moveLeader(Log replica) {
    int next = (world.cluster.current(0).route.leader() + 1) % Cluster.BROKERS;
    world.cluster.elect(0, next, replica.elected(log().epoch() + 1, replica.end(), replica.end()));
  }

  List<Run> evict(long from, long to) {
    return world.storage.evict(world.cluster.current(0).route.key(), from, to);
  }

  /** Puts runs back, as a storage does whose later writes were lost. */
  void restore(List<Run> runs) {
    var key = world.cluster.current(0).route.key();
    runs.forEach(run -> world.storage.store(key, world.storage.readState(key).generation(), run));
  }

  /** As {@link SmallSearch#run}. */
  LastCheck searchInLittleMemory(long end, LastCheck earlier) {
    return SmallSearch.run(cache, world.cluster.current(0).route.key(), end, earlier);
  }

  /** How many fetches have brought records while a task ran. */
  int downloadsOf(Runnable task) {
    int before = world.oracle.downloads();
    task.run();
    return world.oracle.downloads() - before;
  }
}
