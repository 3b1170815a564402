package io.recordcache.benchmarks;

import io.recordcache.RecordCache;
import io.recordcache.RecordCacheBuilder;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.RawLog;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;

/**
 * The topic under test, and the way to it. Unless {@code -Drecordcache.bootstrap} names a prepared
 * broker, each fork starts its own and writes the topic.
 */
@State(Scope.Benchmark)
public class Topic {
  /** Any {@link Dataset}. */
  @Param("LZ4")
  public Dataset dataset;

  /** Whether the reader is behind a link with a round trip of 20 ms. */
  @Param("false")
  public boolean link;

  BenchmarkBroker broker;
  List<TopicPartition> partitions;

  @Setup
  public void connect() {
    broker = BenchmarkBroker.inheritOrStart(dataset);
    partitions = dataset.partitions();
  }

  @TearDown
  public void disconnect() {
    broker.close();
  }

  /** Where the reader under test connects. */
  String address() {
    return link ? broker.link() : broker.bootstrap();
  }

  /** A cache with every option at its default: leases of 5 seconds, and read_committed. */
  RecordCacheBuilder cache() {
    return RecordCache.builder(Map.of("bootstrap.servers", address()));
  }

  long logBytes() {
    return RawLog.sizes(broker.bootstrap(), dataset).getSum();
  }
}
