package io.recordcache.benchmarks;

import java.io.IOException;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** A cache that holds all of the topic. An iteration in which it downloads anything fails. */
@State(Scope.Benchmark)
public class WarmCache {
  /** {@code MEMORY} or {@code DISK}. */
  @Param("MEMORY")
  public Medium medium;

  @Param("1")
  public int decodeThreads;

  MeteredCache metered;

  @Setup
  public void fill(Topic topic) throws IOException {
    metered =
        new MeteredCache(
            topic.cache().decodeThreads(decodeThreads), medium, MeteredCache.ROOM_TO_SPARE);
    metered.fill(topic);
    metered.takeDownloaded();
  }

  @TearDown(Level.Iteration)
  public void checkWarm() {
    metered.checkWarm();
  }

  @TearDown
  public void close() throws IOException {
    metered.close();
  }
}
