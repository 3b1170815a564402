package io.recordcache.simulation;

import io.recordcache.simulation.Plan.Trouble;
import io.recordcache.simulation.Timeline.Role;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.StorageStats;
import io.recordcache.storage.StoredRange;
import io.recordcache.storage.internal.BatchHeader;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;

/** A storage that takes every liberty of its contract: it blocks, fails, declines and forgets. */
final class FickleStorage implements RecordStorage {

  /** One generation of a partition, with all that was ever written under it. */
  private static final class Shelf {
    final List<PartitionState> states = new ArrayList<>();
    final List<Run> journal = new ArrayList<>();
    final TreeMap<Long, Run> byEnd = new TreeMap<>();

    PartitionState state() {
      return states.get(states.size() - 1);
    }

    List<Run> overlapping(long from, long to) {
      List<Run> found = new ArrayList<>();
      for (Run run : byEnd.tailMap(from, false).values()) {
        if (Math.max(from, run.from()) < to) {
          found.add(run);
        }
      }
      return found;
    }

    void replace(Run run) {
      for (Run old : overlapping(run.from(), run.to())) {
        byEnd.remove(old.to());
        put(old.within(0, run.from()));
        put(old.within(run.to(), Long.MAX_VALUE));
      }
      put(run);
    }

    private void put(Run run) {
      if (run != null) {
        byEnd.put(run.to(), run);
      }
    }
  }

  private final Plan plan;
  private final Timeline timeline;
  private final Map<PartitionKey, Shelf> shelves = new LinkedHashMap<>();

  /** How often a run was asked for. */
  long loads;

  FickleStorage(Plan plan, Timeline timeline) {
    this.plan = plan;
    this.timeline = timeline;
  }

  private void enter(String operation) {
    if (mayBlock() && (timeline.role() == Role.NETWORK || timeline.role() == Role.TIMER)) {
      throw timeline.fail("A " + timeline.role() + " thread waits for the storage to " + operation);
    }
    if (plan.strikes(Trouble.STORAGE_FAULTS, 12)) {
      timeline.note(() -> "the storage fails to " + operation);
      throw new SimulatedFault();
    }
  }

  /** Without a stack trace, since the cache logs one such fault for most seeds. */
  private static final class SimulatedFault extends RuntimeException {
    private static final long serialVersionUID = 1;

    SimulatedFault() {
      super("A simulated fault", null, false, false);
    }
  }

  private void dawdle() {
    if (mayBlock() && plan.strikes(Trouble.SLOW_STORAGE, 16)) {
      timeline.stall(plan.longNanos());
    }
  }

  private Shelf shelf(PartitionKey partition, long generation) {
    Shelf shelf = shelves.get(partition);
    return shelf != null && shelf.state().generation() == generation ? shelf : null;
  }

  @Override
  public boolean store(PartitionKey partition, long generation, Run run) {
    enter("store");
    dawdle();
    Shelf shelf = shelf(partition, generation);
    if (shelf == null || plan.strikes(Trouble.EVICTION, 10)) {
      return false;
    }
    timeline.note(() -> "the storage takes " + run + " of " + partition);
    shelf.journal.add(run);
    shelf.replace(run);
    return true;
  }

  @Override
  public Run load(PartitionKey partition, long generation, long offset, int maxBytes) {
    enter("load");
    loads++;
    Shelf shelf = shelf(partition, generation);
    Map.Entry<Long, Run> found = shelf == null ? null : shelf.byEnd.higherEntry(offset);
    Run run = found == null || found.getValue().from() > offset ? null : found.getValue();
    dawdle();
    return run == null || plan.oneIn(2)
        ? run
        : run.within(0, batchEnd(run, offset) + plan.below(6));
  }

  @Override
  public Run load(
      PartitionKey partition,
      long generation,
      long offset,
      int maxBytes,
      IntFunction<byte[]> arrays) {
    Run run = load(partition, generation, offset, maxBytes);
    if (run == null) {
      return null;
    }
    byte[] lent = arrays.apply(run.length());
    System.arraycopy(run.array(), run.offset(), lent, 0, run.length());
    return new Run(run.from(), run.to(), run.metadata(), lent, 0, run.length());
  }

  private static long batchEnd(Run run, long offset) {
    int at = run.offset();
    while (BatchHeader.nextOffset(run.array(), at) <= offset) {
      at += BatchHeader.sizeInBytes(run.array(), at);
    }
    return BatchHeader.nextOffset(run.array(), at);
  }

  @Override
  public List<StoredRange> list(PartitionKey partition, long from, long to) {
    enter("list");
    List<StoredRange> ranges = new ArrayList<>();
    for (Run run : shelves.getOrDefault(partition, new Shelf()).overlapping(from, to)) {
      ranges.add(new StoredRange(run.from(), run.to(), (long) plan.sizeFactor * run.length()));
    }
    return ranges;
  }

  @Override
  public List<PartitionKey> partitions() {
    enter("list partitions");
    return List.copyOf(shelves.keySet());
  }

  @Override
  public void deleteBefore(PartitionKey partition, long offset) {
    enter("trim");
    if (shelves.containsKey(partition) && plan.oneIn(2)) {
      shelves.get(partition).byEnd.headMap(offset, true).clear();
    }
  }

  @Override
  public void delete(PartitionKey partition) {
    enter("delete");
    dawdle();
    timeline.note(() -> "the storage deletes " + partition);
    shelves.remove(partition);
  }

  @Override
  public PartitionState readState(PartitionKey partition) {
    enter("read a state");
    return shelves.containsKey(partition) ? shelves.get(partition).state() : null;
  }

  @Override
  public void writeState(PartitionKey partition, PartitionState state) {
    enter("write a state");
    dawdle();
    if (shelf(partition, state.generation()) == null) {
      shelves.put(partition, new Shelf());
    }
    shelves.get(partition).states.add(state);
  }

  /** Forgets a run, or now and then a whole partition. */
  void evict() {
    shelves.values().removeIf(shelf -> plan.oneIn(10));
    for (Shelf shelf : shelves.values()) {
      if (!shelf.byEnd.isEmpty()) {
        shelf.byEnd.remove(plan.oneOf(List.copyOf(shelf.byEnd.keySet())));
      }
    }
    timeline.note(() -> "the storage evicts");
  }

  /** Forgets the runs that overlap {@code [from, to)}, and returns them. */
  List<Run> evict(PartitionKey partition, long from, long to) {
    Shelf shelf = shelves.getOrDefault(partition, new Shelf());
    List<Run> runs = shelf.overlapping(from, to);
    runs.forEach(run -> shelf.byEnd.remove(run.to()));
    return runs;
  }

  /** Loses some writes of each generation. Runs that those had replaced or trimmed come back. */
  void crash() {
    for (Shelf shelf : shelves.values()) {
      shelf.states.subList(1 + plan.below(shelf.states.size()), shelf.states.size()).clear();
      shelf.journal.removeIf(run -> plan.oneIn(4));
      shelf.byEnd.clear();
      shelf.journal.forEach(shelf::replace);
    }
  }

  @Override
  public boolean mayBlock() {
    return !plan.inMemory;
  }

  @Override
  public StorageStats stats() {
    return new StorageStats(0, Long.MAX_VALUE, 0, 0);
  }

  /** The next cache finds everything as it was left. */
  @Override
  public void close() {}
}
