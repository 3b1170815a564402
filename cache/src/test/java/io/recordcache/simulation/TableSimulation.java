package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.recordcache.RecordReader;
import io.recordcache.internal.fetch.FetchCache;
import io.recordcache.internal.read.Threads;
import io.recordcache.internal.table.SteppedTable;
import io.recordcache.internal.table.TableContext;
import io.recordcache.simulation.Plan.Policy;
import io.recordcache.simulation.Plan.Trouble;
import io.recordcache.simulation.Timeline.Role;
import io.recordcache.storage.IndexContent;
import io.recordcache.storage.RecordStorage;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.channels.Channels;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/**
 * One seed's run of a table against the model, on one thread. Keys are looked up between the
 * follower's steps and in the middle of them, while troubles strike, and every answer goes to the
 * {@link TableOracle}. Then the troubles end, and every key must be answered.
 */
final class TableSimulation {
  private static final int ACTIONS = 150;

  int recordsJudged;
  int absencesJudged;
  int indexesLoaded;
  int followersJudged;

  private final World world;
  private final Plan plan;
  private final Timeline timeline;
  private final Threads unusedThreads;
  private Workers workers;
  private FetchCache cache;
  private Caller caller;
  private TableOracle oracle;
  private SteppedTable table;
  private TableFollower follower;
  private byte[] savedIndex;
  private int actionsLeft = ACTIONS;
  private boolean calling;
  private boolean away;

  /** Adds what happens to a trace, unless that is null. */
  TableSimulation(long seed, Threads unusedThreads, List<String> trace) {
    plan = new Plan(seed);
    if (seed % 2 == 1) {
      // Together these may bring back an erased record, which takes many seeds to come upon.
      plan.policy = Policy.COMPACTED;
      plan.add(Trouble.UNCLEAN_ELECTIONS);
    }

    world = new World(plan, trace);
    timeline = world.timeline;
    this.unusedThreads = unusedThreads;
  }

  void run() {
    for (int change = plan.below(20 * plan.partitions); change > 0; change--) {
      world.operator.act();
    }
    open();
    timeline.after(0, Role.CALLER, this::act);
    while (actionsLeft > 0) {
      boolean crashes = plan.strikes(Trouble.CRASHES, 20);
      if (crashes || plan.strikes(Trouble.REOPENING, 12)) {
        restart(crashes);
      } else if (plan.strikes(Trouble.BREAKS, 60)) {
        whileAway(world.operator::deleteWithoutTrace);
      } else if (plan.strikes(Trouble.INVALIDATION, 40)) {
        invalidate();
      } else if (plan.oneIn(2)) {
        table.step();
      } else {
        call(
            plan.oneOf(
                List.<Runnable>of(
                    this::get,
                    this::get,
                    this::size,
                    this::refreshAndGet,
                    this::read,
                    follower::takeOne,
                    this::follow)));
      }
    }
    settle();
  }

  /** Goes on beside whatever blocks. */
  private void act() {
    if (away) {
      timeline.after(100 * MS, Role.CALLER, this::act);
      return;
    }
    if (--actionsLeft > 0) {
      long pause = plan.oneIn(30) ? plan.longNanos() : plan.between(0, plan.oneOf(2, 30, 100) * MS);
      timeline.after(pause, Role.CALLER, this::act);
    }
    if (plan.strikes(Trouble.EVICTION, 20)) {
      world.storage.evict();
    } else if (plan.strikes(Trouble.OUTAGES, 40)) {
      timeline.note(() -> "the network stops");
      world.outageEnd = timeline.now() + plan.oneOf(1, 1, 6) * plan.longNanos();
    } else if (!plan.oneIn(3)) {
      world.operator.act();
    } else if (table != null && table.isStepping()) {
      call(this::get);
    }
  }

  private void whileAway(Runnable task) {
    away = true;
    task.run();
    away = false;
  }

  private void size() {
    long since = timeline.tick() - plan.maxStalenessNanos;
    timeline.note(() -> "the table is asked for its size");
    oracle.checkSize(table.size(), since);
  }

  private void call(Runnable call) {
    if (!calling) {
      calling = true;
      try {
        call.run();
      } catch (RuntimeException e) {
        caller.tolerate(e);
      }
      calling = false;
    }
  }

  private void get() {
    get(plan.oneOf(world.operator.keys()), timeline.tick() - plan.maxStalenessNanos);
  }

  private void get(String key, long since) {
    timeline.note(() -> "the table is asked for " + key);
    judge(key, table.get(key.getBytes(ISO_8859_1)).orElse(null), since);
  }

  private void refreshAndGet() {
    long since = timeline.tick();
    table.refresh();
    world.operator.keys().forEach(key -> get(key, since));
  }

  private void read() {
    long since = timeline.tick() - plan.maxStalenessNanos;
    timeline.note(() -> "the table is read");
    Map<String, ConsumerRecord<byte[], byte[]>> records = new HashMap<>();
    try (RecordReader reader = table.read()) {
      while (reader.next()) {
        if (records.put(new String(reader.copy().key(), ISO_8859_1), reader.copy()) != null) {
          throw timeline.fail("A key was read twice");
        }
        if (plan.oneIn(8)) {
          table.step();
        }
      }
    }
    world.operator.keys().forEach(key -> judge(key, records.get(key), since));
  }

  private void follow() {
    long since = timeline.tick();
    timeline.note(() -> "the follower catches up");
    table.refresh();
    if (follower.catchUp()) {
      world.operator.keys().forEach(key -> oracle.check(key, follower.records.get(key), since));
      followersJudged++;
    }
  }

  private void judge(String key, ConsumerRecord<byte[], byte[]> answer, long since) {
    oracle.check(key, answer, since);
    recordsJudged += answer == null ? 0 : 1;
    absencesJudged += answer == null ? 1 : 0;
  }

  private void invalidate() {
    timeline.note(() -> "a partition is invalidated");
    table.invalidate();
    TopicPartition partition = Client.topicPartition(plan.below(plan.partitions));
    workers.write(
        () -> {
          try {
            cache.catalog().invalidate(null, partition);
          } catch (KafkaException e) {
            caller.tolerate(e);
          }
        });
  }

  private void restart(boolean crashes) {
    timeline.note(() -> crashes ? "the process crashes" : "the cache is closed");
    if (!crashes) {
      timeline.withoutStalls(table::save);
    }
    follower.close();
    workers.stop();
    if (crashes) {
      world.storage.crash();
    } else {
      caller.logs.close();
      timeline.withoutStalls(cache::close);
    }
    timeline.runFor(plan.oneOf(0, 0, 300, 4000) * MS);
    if (plan.strikes(Trouble.BREAKS, 2)) {
      whileAway(world.operator::deleteWithoutTrace);
    }
    open();
  }

  private void open() {
    workers = new Workers(plan, timeline);
    cache = Caches.open(world.storage, plan.fetchSettings(), workers);
    caller = new Caller(world, workers, cache);
    oracle = new TableOracle(world, caller.connection);
    TableContext context = caller.tableContext(indexStorage(), plan.byteLimit(), unusedThreads);
    table = new SteppedTable(context, Cluster.TOPIC, plan.below(1000), timeline::runUntilDone);
    follower = new TableFollower(table);
  }

  /** Keeps one index whatever is invalidated or recreated, and now and then an older one. */
  private RecordStorage indexStorage() {
    InvocationHandler storage =
        (self, method, arguments) -> {
          if (method.getName().equals("loadIndex")) {
            indexesLoaded += savedIndex == null ? 0 : 1;
            return savedIndex == null
                ? null
                : Channels.newChannel(new ByteArrayInputStream(savedIndex));
          }
          timeline.note(() -> "the index is saved");
          ByteArrayOutputStream bytes = new ByteArrayOutputStream();
          ((IndexContent) arguments[2]).writeTo(Channels.newChannel(bytes));
          savedIndex = plan.strikes(Trouble.STORAGE_FAULTS, 3) ? savedIndex : bytes.toByteArray();
          return true;
        };
    Class<?>[] types = {RecordStorage.class};
    return (RecordStorage) Proxy.newProxyInstance(types[0].getClassLoader(), types, storage);
  }

  /** Ends the troubles, and waits until the slowest request is over. Then no call may fail. */
  private void settle() {
    plan.calm = true;
    timeline.note(() -> "the troubles end");
    world.operator.heal();
    long end = timeline.now() + Caller.TIMEOUT_MS * MS + 7 * plan.longestNanos();
    while (timeline.now() < end) {
      table.step();
    }
    refreshAndGet();
    try {
      read();
    } catch (KafkaException e) {
      // It may be the first to come upon a record that the cleaner has erased.
      if (world.cluster.passes.isEmpty() || !e.getMessage().endsWith("read it again")) {
        throw e;
      }
      read();
    }
    size();
    follow();
  }
}
