package io.recordcache.simulation;

import static io.recordcache.simulation.Plan.MS;

import io.recordcache.internal.transport.Environment;
import io.recordcache.simulation.Plan.Trouble;
import io.recordcache.simulation.Timeline.Role;
import java.util.concurrent.Future;

/** The clocks and threads of one opening of the cache. */
final class Workers implements Environment {
  /** Both {@code retry.backoff.ms} and its maximum. */
  static final long BACKOFF_MS = 50;

  /** {@code nanoTime} has no fixed origin. This one overflows during a run. */
  private static final long NANO_ORIGIN = Long.MAX_VALUE - 1000 * MS;

  private final Plan plan;
  private final Timeline timeline;
  private boolean stopped;

  Workers(Plan plan, Timeline timeline) {
    this.plan = plan;
    this.timeline = timeline;
  }

  @Override
  public long nanoTime() {
    return NANO_ORIGIN + timeline.now();
  }

  @Override
  public long currentTimeMillis() {
    return timeline.wallMs();
  }

  @Override
  public void read(Runnable task) {
    timeline.after(plan.readDelayNanos + queueNanos(), Role.READER, unlessStopped(task));
  }

  @Override
  public void write(Runnable task) {
    timeline.after(plan.writeDelayNanos + queueNanos(), Role.WRITER, unlessStopped(task));
  }

  @Override
  public void writeHere(Runnable task) {
    if (!plan.inMemory) {
      throw timeline.fail("A storage that may block is written in place");
    }
    timeline.runAs(Role.WRITER, unlessStopped(task));
  }

  private long queueNanos() {
    return plan.strikes(Trouble.SLOW_STORAGE, 8) ? plan.longNanos() : plan.between(0, MS / 10);
  }

  /** Evens out a backoff's jitter, which no seed governs. */
  @Override
  public Future<?> schedule(long delayNanos, Runnable task) {
    long backoff = BACKOFF_MS * MS;
    boolean jittered = Math.abs(delayNanos - backoff) <= backoff / 4;
    return timeline.schedule(jittered ? backoff : delayNanos, Role.TIMER, unlessStopped(task));
  }

  Runnable unlessStopped(Runnable task) {
    return () -> {
      if (!stopped) {
        task.run();
      }
    };
  }

  void stop() {
    stopped = true;
  }
}
