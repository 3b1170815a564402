package io.recordcache.simulation;

import java.util.List;
import java.util.PriorityQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Supplier;

/**
 * Simulated time, and the events that stand in for threads. A thread that blocks runs the others'
 * events from inside its own.
 */
final class Timeline {
  private static final long START_MS = 1_700_000_000_000L;
  private static final int MAX_EVENTS = 200_000;

  /** The kind of thread that an event stands for. */
  enum Role {
    MODEL,
    CALLER,
    NETWORK,
    TIMER,
    READER,
    /** Holds a lock on the storage, so no two overlap. */
    WRITER
  }

  private static final class Event extends FutureTask<Void> implements Comparable<Event> {
    final long nanos;
    final long number;
    final Role role;
    final Runnable task;

    Event(long nanos, long number, Role role, Runnable task) {
      super(() -> null);
      this.nanos = nanos;
      this.number = number;
      this.role = role;
      this.task = task;
    }

    @Override
    public int compareTo(Event other) {
      return nanos != other.nanos
          ? Long.compare(nanos, other.nanos)
          : Long.compare(number, other.number);
    }
  }

  private final PriorityQueue<Event> events = new PriorityQueue<>();
  private final List<String> trace;
  private long now;
  private long wallOffsetMs = START_MS;
  private long setBackMs;
  private long scheduled;
  private Role role = Role.CALLER;
  private boolean stalled;
  private boolean writing;
  private AssertionError failure;

  /** Adds what happens to a trace, unless that is null. */
  Timeline(List<String> trace) {
    this.trace = trace;
  }

  long now() {
    return now;
  }

  /** A moment later than any so far, for what must be ordered against all else. */
  long tick() {
    return ++now;
  }

  long wallMs() {
    return wallOffsetMs + now / Plan.MS;
  }

  /** The brokers' wall clock, which never jumps. */
  long brokerMs() {
    return START_MS + now / Plan.MS;
  }

  void moveWallClock(long byMs) {
    note(() -> "the wall clock moves by " + byMs + " ms");
    wallOffsetMs += byMs;
    setBackMs += Math.max(0, -byMs);
  }

  /** How far the wall clock has been set back in all. */
  long setBackMs() {
    return setBackMs;
  }

  Role role() {
    return role;
  }

  Future<?> schedule(long delayNanos, Role role, Runnable task) {
    Event event = new Event(now + Math.max(0, delayNanos), scheduled++, role, task);
    events.add(event);
    return event;
  }

  void after(long delayNanos, Role role, Runnable task) {
    Future<?> unused = schedule(delayNanos, role, task);
  }

  void runFor(long nanos) {
    long end = now + nanos;
    while (!events.isEmpty() && events.element().nanos <= end) {
      step();
    }
    now = Math.max(now, end);
    rethrow();
  }

  void runUntilDone(CompletableFuture<?> future) {
    while (!future.isDone()) {
      if (events.isEmpty()) {
        throw fail("A caller waits for what will never happen");
      }
      step();
    }
  }

  /**
   * Holds the current thread while the others go on. A reader's tasks are never held: they may own
   * a monitor, which would not keep a nested event out.
   */
  void stall(long nanos) {
    if (!stalled && role != Role.READER) {
      note(() -> "a " + role + " stalls for " + nanos / Plan.MS + " ms");
      stalled = true;
      runFor(nanos);
      stalled = false;
    }
  }

  void withoutStalls(Runnable task) {
    stalled = true;
    task.run();
    stalled = false;
  }

  private void step() {
    Event event = events.remove();
    if (event.isCancelled()) {
      return;
    }
    now = Math.max(now + 1, event.nanos);
    if (scheduled > MAX_EVENTS) {
      throw fail("Something spins");
    }
    if (event.role == Role.WRITER && writing) {
      after(20 * Plan.MS, event.role, event.task);
      return;
    }
    runAs(event.role, event.task);
    rethrow();
  }

  /** Runs a task now, with the rights of another kind of thread. */
  void runAs(Role inner, Runnable task) {
    Role outer = role;
    boolean outerWriting = writing;
    role = inner;
    writing |= role == Role.WRITER;
    task.run();
    role = outer;
    writing = outerWriting;
  }

  /** Keeps the first failure, so that no future can swallow it. */
  AssertionError fail(String message, Throwable cause) {
    if (failure == null) {
      failure = new AssertionError(time(now) + ": " + message, cause);
    }
    return failure;
  }

  AssertionError fail(String message) {
    return fail(message, null);
  }

  private void rethrow() {
    if (failure != null) {
      throw failure;
    }
  }

  void note(Supplier<String> what) {
    if (trace != null) {
      trace.add(time(now) + " " + what.get());
    }
  }

  static String time(long nanos) {
    return "%d.%03d ms".formatted(nanos / Plan.MS, nanos / 1000 % 1000);
  }
}
