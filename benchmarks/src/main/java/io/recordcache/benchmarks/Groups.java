package io.recordcache.benchmarks;

import io.recordcache.benchmarks.compaction.CheckHeap;
import io.recordcache.benchmarks.compaction.CheckTime;
import io.recordcache.benchmarks.compaction.History;
import io.recordcache.benchmarks.compaction.SecondDeploys;
import io.recordcache.benchmarks.compare.Comparison;
import io.recordcache.benchmarks.compare.Rows;
import io.recordcache.benchmarks.live.Latency;
import io.recordcache.benchmarks.live.LiveEnd;
import io.recordcache.benchmarks.pipeline.ProcessingComparison;
import io.recordcache.benchmarks.pipeline.WriterComparison;
import io.recordcache.benchmarks.proxy.DiskReads;
import io.recordcache.benchmarks.proxy.ProxyComparison;
import io.recordcache.benchmarks.proxy.SecuredProxy;
import io.recordcache.benchmarks.proxy.Stampede;
import io.recordcache.benchmarks.runner.Child;
import io.recordcache.benchmarks.runner.Machine;
import io.recordcache.benchmarks.runner.Table;
import io.recordcache.benchmarks.storage.DiskFootprint;
import io.recordcache.benchmarks.storage.HitsBesidePurge;
import io.recordcache.benchmarks.table.DiskLookups;
import io.recordcache.benchmarks.table.TableComparison;
import io.recordcache.benchmarks.table.TableInService;
import io.recordcache.testkit.KafkaCluster;
import java.util.List;
import java.util.concurrent.Callable;

/**
 * Every group of benchmarks. To add one, write a method that returns its {@link Table}, list it
 * here, and put {@code <!-- its-name -->} on a line of {@code docs/performance.md}.
 */
public final class Groups implements Child.Task {
  /**
   * Benchmarks that take a few minutes at most, and make one table of the performance page.
   *
   * @param name selects it on the command line, and marks its table in the page
   * @param heapGib the fixed heap of the JVM that it gets to itself
   * @param measurement throws if any reader's answer is wrong
   */
  record Group(String name, int heapGib, Callable<Table> measurement) {}

  private interface OnBroker {
    Table measure(KafkaCluster kafka) throws Exception;
  }

  static final List<Group> ALL =
      List.of(
          new Group("lookups", 1, () -> Comparison.measure(Rows.lookups())),
          new Group("disk-lookups", 1, withBroker(DiskLookups::againstPeers)),
          new Group("codecs", 1, withBroker(DiskLookups::ofOtherBatches)),
          new Group("large-table", 3, withBroker(DiskLookups::ofTwentyMillionKeys)),
          new Group("replays", 1, () -> Comparison.measure(Rows.replays())),
          new Group("misses", 1, () -> Comparison.measure(Rows.misses())),
          new Group("queries", 2, withBroker(QueryComparison::measure)),
          new Group("requests", 1, WarmRequests::measure),
          new Group("deploys", 3, SecondDeploys::measure),
          new Group("history", 2, History::measure),
          new Group("check-time", 3, withBroker(CheckTime::measure)),
          new Group("check-heap", 1, withBroker(CheckHeap::measure)),
          new Group("table", 2, withBroker(TableComparison::measure)),
          new Group("table-in-service", 2, withBroker(TableInService::measure)),
          new Group("live", 1, withBroker(Latency::measure)),
          new Group("idle", 1, LiveEnd::idle),
          new Group("proxy", 1, withBroker(ProxyComparison::gains)),
          new Group("stampede", 2, withBroker(Stampede::measure)),
          new Group("disk-reads", 1, withBroker(DiskReads::measure)),
          new Group("proxy-cost", 1, withBroker(ProxyComparison::costs)),
          new Group("proxy-tls", 2, SecuredProxy::measure),
          new Group("storage", 1, () -> Comparison.measure(Rows.storage())),
          new Group("footprint", 2, DiskFootprint::measure),
          new Group("purge", 1, HitsBesidePurge::measure),
          new Group("processing", 1, withBroker(ProcessingComparison::measure)),
          new Group("writing", 1, WriterComparison::measure),
          new Group("machine", 1, Machine::describe));

  /** Gives a measurement one new broker at full speed. */
  private static Callable<Table> withBroker(OnBroker measurement) {
    return () -> {
      try (KafkaCluster kafka = KafkaCluster.builder().fullSpeed().start()) {
        return measurement.measure(kafka);
      }
    };
  }

  static List<String> names() {
    return ALL.stream().map(Group::name).toList();
  }

  static Group named(String name) {
    return ALL.get(names().indexOf(name));
  }

  /** Measures the group that the one argument names, and prints its table. */
  @Override
  public void run(List<String> arguments) throws Exception {
    System.out.print(named(arguments.get(0)).measurement().call());
  }
}
