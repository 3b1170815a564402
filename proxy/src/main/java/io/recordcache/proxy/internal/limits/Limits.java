package io.recordcache.proxy.internal.limits;

import io.netty.util.internal.PlatformDependent;
import io.recordcache.internal.memory.MemoryAccount;
import java.util.concurrent.Semaphore;

/**
 * The limits of one server.
 *
 * @param freeConnections has a permit for each connection that may still be opened
 */
public record Limits(
    int maxConnections,
    Semaphore freeConnections,
    BufferBudget buffers,
    LargeResponseBudget largeResponses,
    IncidentLog incidents) {
  private static final int MOST_DEFAULT_CONNECTIONS = 4000;

  /** A connection may always hold 64 KiB in the heap, and as much in direct memory. */
  private static final int MEMORY_FOR_EACH_CONNECTION = 384 << 10;

  /**
   * The memory that limits are parts of: the heap, or twice the direct memory if that is less,
   * since a response that waits for its client is in both.
   */
  public static long memoryBytes() {
    return Math.min(Runtime.getRuntime().maxMemory(), 2 * PlatformDependent.maxDirectMemory());
  }

  public static int defaultMaxConnections() {
    return (int) Math.min(MOST_DEFAULT_CONNECTIONS, memoryBytes() / MEMORY_FOR_EACH_CONNECTION);
  }

  /** Gives large responses half of what frames may take. */
  public static Limits of(int maxConnections, MemoryAccount account) {
    Semaphore free = new Semaphore(maxConnections);
    return new Limits(
        maxConnections,
        free,
        new BufferBudget(account, () -> maxConnections - free.availablePermits()),
        new LargeResponseBudget(account.limitBytes() / 2),
        new IncidentLog());
  }

  public int openConnections() {
    return maxConnections - freeConnections.availablePermits();
  }
}
