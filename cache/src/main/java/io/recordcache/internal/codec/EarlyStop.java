package io.recordcache.internal.codec;

/** Lets a lookup end decompression as soon as it has the record it wants. */
public interface EarlyStop {
  /**
   * Whether the output so far is enough. gzip, snappy and lz4 ask between their blocks. zstd
   * decodes a frame in one call, and never asks.
   */
  boolean isSatisfiedBy(OutputBuffer output);
}
