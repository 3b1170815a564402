package io.recordcache.internal.log;

/** Whether a claim is true of the current leader's log. */
public enum ClaimStatus {
  CONFIRMED,
  UNKNOWN,
  DIVERGED
}
