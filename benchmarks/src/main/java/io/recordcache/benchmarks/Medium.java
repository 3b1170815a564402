package io.recordcache.benchmarks;

/** Where a cache keeps its batches. Files stay in the operating system's page cache. */
public enum Medium {
  MEMORY,
  DISK
}
