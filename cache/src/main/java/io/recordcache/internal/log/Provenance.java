package io.recordcache.internal.log;

/**
 * The facts on which batches were served, as plain values. Whatever is made from the batches keeps
 * these, and may be served again only for as long as they hold.
 */
public interface Provenance {
  /** Names the partition's contents that the batches belong to. */
  long generation();

  /** The epoch of the leader that confirmed the batches and their verdicts; -1 offline. */
  int leaderEpoch();

  /** When their request was sent, in milliseconds since the epoch; -1 offline. */
  long fetchedAtMs();

  /** As {@link Fetched#replica()}. */
  int replica();
}
