package io.recordcache.simulation;

import java.util.List;

/** All of a run that outlasts the cache. */
final class World {
  final Plan plan;
  final Timeline timeline;
  final Cluster cluster;
  final Operator operator;
  final Oracle oracle;
  final FickleStorage storage;

  /** Until then no response gets through, so that leases run out while they are in use. */
  long outageEnd;

  /** The answers that came from pages on the heap. */
  long pageHits;

  World(Plan plan, List<String> trace) {
    this.plan = plan;
    timeline = new Timeline(trace);
    timeline.note(plan::toString);
    cluster = new Cluster(plan, timeline);
    operator = new Operator(plan, timeline, cluster);
    oracle = new Oracle(plan, timeline, cluster);
    storage = new FickleStorage(plan, timeline);
  }

  /** An offset to read at: mostly within the log, and often close to its end. */
  long someOffset(int partition) {
    Log log = cluster.current(partition).log();
    long low = plan.oneOf(0, 1, 1) * log.watermarks().logStart();
    return plan.between(plan.oneIn(3) ? Math.max(0, log.end() - 6) : low, log.end() + 1);
  }
}
