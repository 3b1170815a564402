package io.recordcache.benchmarks;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A model of a storage that evicts whole segments by a well-known policy. It holds no bytes. */
final class SimulatedEviction implements EvictionSimulation.Cache {
  private static final int SEGMENTS = 64;
  private static final int PROBATION_SEGMENTS = SEGMENTS / 10;
  private static final int RUNS_PER_SEGMENT = EvictionSimulation.LIMIT_IN_RUNS / SEGMENTS;

  enum Policy {
    /** Evicts the oldest segment. */
    FIFO,
    /** Evicts the segment that was read longest ago. */
    LRU,
    /** Evicts the newest full segment, so whatever came first stays. */
    KEEP_FIRST,
    /**
     * S3-FIFO: a small queue, from which reused segments move to a main queue with second chances,
     * and a history as long as the cache, from which runs go straight there.
     */
    S3_FIFO
  }

  private static final class Segment {
    final List<Integer> runs = new ArrayList<>();
    int hits;
  }

  private final Policy policy;
  private final Map<Integer, Segment> resident = new HashMap<>();
  private final Set<Segment> queue = new LinkedHashSet<>();
  private final Set<Segment> main = new LinkedHashSet<>();
  private final Set<Integer> history = new LinkedHashSet<>();
  private final Map<Boolean, Segment> openByMain = new HashMap<>();
  private @Nullable Segment newest;

  SimulatedEviction(Policy policy) {
    this.policy = policy;
  }

  @Override
  public boolean load(int run) {
    Segment segment = resident.get(run);
    if (segment != null) {
      segment.hits++;
      if (policy == Policy.LRU) {
        queue.remove(segment);
        queue.add(segment);
      }
    }
    return segment != null;
  }

  @Override
  public void store(int run) {
    boolean toMain = policy == Policy.S3_FIFO && history.remove(run);
    Segment segment = openByMain.get(toMain);
    if (segment == null || segment.runs.size() == RUNS_PER_SEGMENT) {
      if (queue.size() + main.size() == SEGMENTS) {
        evict(victim());
      }
      segment = new Segment();
      newest = segment;
      openByMain.put(toMain, segment);
      (toMain ? main : queue).add(segment);
    }
    segment.runs.add(run);
    resident.put(run, segment);
  }

  private Segment victim() {
    return switch (policy) {
      case FIFO, LRU -> queue.iterator().next();
      case KEEP_FIRST -> Objects.requireNonNull(newest);
      case S3_FIFO -> s3FifoVictim();
    };
  }

  private Segment s3FifoVictim() {
    while (true) {
      Set<Segment> from = queue.size() > PROBATION_SEGMENTS ? queue : main;
      Segment oldest = from.iterator().next();
      // The read that follows each store is no reuse.
      if (oldest.hits <= oldest.runs.size()) {
        return oldest;
      }
      oldest.hits = oldest.runs.size();
      from.remove(oldest);
      main.add(oldest);
    }
  }

  private void evict(Segment segment) {
    if (queue.remove(segment)) {
      history.addAll(segment.runs);
    }
    while (history.size() > EvictionSimulation.LIMIT_IN_RUNS) {
      history.remove(history.iterator().next());
    }
    main.remove(segment);
    openByMain.values().remove(segment);
    segment.runs.forEach(resident::remove);
  }
}
