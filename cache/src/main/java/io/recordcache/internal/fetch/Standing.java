package io.recordcache.internal.fetch;

/** Whether a claim is true of the current leader's log. */
public enum Standing {
  CONFIRMED,
  UNKNOWN,
  DIVERGED
}
