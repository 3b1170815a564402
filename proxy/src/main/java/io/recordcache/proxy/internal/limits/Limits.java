package io.recordcache.proxy.internal.limits;

import io.recordcache.internal.memory.MemoryAccount;

/**
 * The limits of one server.
 *
 * @param sessionPartitions partitions in all clients' fetch sessions together
 */
public record Limits(
    Slots connections, BufferBudget buffers, Slots sessionPartitions, IncidentLog incidents) {

  /** Roughly what a partition takes in a session. */
  private static final int SESSION_PARTITION_BYTES = 256;

  /** Gives sessions a fifth of what frames may take. */
  public static Limits of(int maxConnections, MemoryAccount account) {
    Slots connections = new Slots(maxConnections);
    return new Limits(
        connections,
        new BufferBudget(account, connections::used),
        new Slots((int) Math.min(1 << 30, account.limitBytes() / 5 / SESSION_PARTITION_BYTES)),
        new IncidentLog());
  }
}
