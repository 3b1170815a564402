package io.recordcache.internal.stored;

/**
 * When a partition's leader last confirmed the right to read it, and the claims of its stored runs.
 * It is kept only for {@code staleIfUnreachable}, and stored as its two numbers, each an int64.
 *
 * @param credentials a digest of the settings with which the cache connected
 * @param atMs when the request was sent, in milliseconds since the epoch
 */
public record LastConfirmation(long credentials, long atMs) {
  static final int BYTES = 2 * Long.BYTES;
}
