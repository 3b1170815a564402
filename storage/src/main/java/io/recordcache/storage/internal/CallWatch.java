package io.recordcache.storage.internal;

import java.time.Duration;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Knows the calls into one storage that are under way, and finds those that take too long.
 *
 * <p>Time is the number of {@link #check}s that have seen a call. So a call reads no clock, and a
 * process that was suspended does not blame its disk. One thread checks; any may do the rest.
 */
final class CallWatch {
  /** Above what a busy disk takes, and below a Kafka client's request timeout of 30 seconds. */
  static final Duration LIMIT = Duration.ofSeconds(10);

  static final int CHECKS_PER_LIMIT = 20;

  private static final Logger LOG = LoggerFactory.getLogger(TimeLimitedStorage.class);
  private static final int SLOTS = 128;

  /** Keeps slots on separate cache lines. */
  private static final int STRIDE = 32;

  /** One call, on the thread that makes this. */
  static final class Call {
    private final Thread thread = Thread.currentThread();
    private final String method;
    private final int maxChecks;

    /** What another thread waits on for the call's result. It is cancelled if the call hangs. */
    private final @Nullable CompletableFuture<?> result;

    private int checks;

    Call(String method, int limits, @Nullable CompletableFuture<?> result) {
      this.method = method;
      this.maxChecks = limits * CHECKS_PER_LIMIT;
      this.result = result;
    }

    private int slot() {
      return (((int) thread.getId() & (SLOTS - 1)) + 1) * STRIDE;
    }
  }

  private final String storage;
  private final Duration limit;

  /** A call takes its thread's slot, which costs one uncontended write, or else joins the set. */
  private final AtomicReferenceArray<@Nullable Call> slots =
      new AtomicReferenceArray<>((SLOTS + 1) * STRIDE);

  private final Set<Call> withoutSlot = ConcurrentHashMap.newKeySet();
  private final Set<Thread> progressed = ConcurrentHashMap.newKeySet();
  private volatile Set<Thread> hung = Set.of();

  CallWatch(String storage, Duration limit) {
    this.storage = storage;
    this.limit = limit;
  }

  void begin(Call call) {
    if (!slots.compareAndSet(call.slot(), null, call)) {
      withoutSlot.add(call);
    }
  }

  void end(Call call) {
    if (slots.getPlain(call.slot()) == call) {
      slots.setRelease(call.slot(), null);
    } else {
      withoutSlot.remove(call);
    }
  }

  /** Starts the time of this thread's call anew, unless it has hung already. */
  void noteProgress() {
    progressed.add(Thread.currentThread());
  }

  Set<Thread> hungThreads() {
    return hung;
  }

  /** To be called {@link #CHECKS_PER_LIMIT} times in each limit. */
  void check() {
    Set<Call> late = new HashSet<>(withoutSlot);
    for (int slot = STRIDE; slot < slots.length(); slot += STRIDE) {
      Call call = slots.get(slot);
      if (call != null) {
        late.add(call);
      }
    }
    late.removeIf(call -> !isLate(call));
    progressed.clear();

    if (hung.isEmpty() && !late.isEmpty()) {
      Call call = late.iterator().next();
      LOG.warn(
          "{} hangs: {} has not returned for {} s. Until it does, reads go to the brokers and"
              + " nothing is stored there.",
          storage,
          call.method,
          limit.multipliedBy(call.maxChecks / CHECKS_PER_LIMIT).toSeconds());
    } else if (!hung.isEmpty() && late.isEmpty()) {
      LOG.info("{} answers again", storage);
    }
    // This comes first, so that a caller who gives up cannot overtake its own abandoned call.
    hung = Set.copyOf(late.stream().map(call -> call.thread).toList());
    for (Call call : late) {
      if (call.result != null) {
        call.result.cancel(false);
      }
    }
  }

  private boolean isLate(Call call) {
    if (call.checks <= call.maxChecks) {
      call.checks = progressed.contains(call.thread) ? 1 : call.checks + 1;
    }
    return call.checks > call.maxChecks;
  }
}
