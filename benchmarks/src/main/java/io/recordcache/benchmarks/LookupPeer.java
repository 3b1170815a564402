package io.recordcache.benchmarks;

import io.recordcache.benchmarks.workload.LookupConsumer;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/** A {@link LookupConsumer} that is connected and knows the topic. */
@State(Scope.Thread)
public class LookupPeer {
  LookupConsumer consumer;

  @Setup
  public void connect(Topic topic) {
    consumer = new LookupConsumer(topic.address());
    consumer.get(topic.partitions.get(0), 0);
  }

  @TearDown
  public void close() {
    consumer.close();
  }
}
