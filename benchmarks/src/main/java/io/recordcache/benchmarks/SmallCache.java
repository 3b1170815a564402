package io.recordcache.benchmarks;

import java.io.IOException;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** A cache in memory whose limit is half the topic's size. The warm-up fills it. */
@State(Scope.Benchmark)
public class SmallCache {
  MeteredCache metered;

  @Setup
  public void open(Topic topic) throws IOException {
    metered = new MeteredCache(topic.cache(), Medium.MEMORY, topic.logBytes() / 2);
  }

  @TearDown(Level.Iteration)
  public void report() {
    DownloadProfiler.add(metered.takeDownloaded());
  }

  @TearDown
  public void close() throws IOException {
    metered.close();
  }
}
