package io.recordcache.benchmarks.suite;

import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Mode;

/**
 * What the suites share. Each times single operations, so that JMH reports a median and a 99th
 * percentile, in a JVM with the default collector and a heap that is paged in beforehand.
 */
@BenchmarkMode(Mode.SampleTime)
@Fork(
    value = 1,
    jvmArgsAppend = {"-Xms1g", "-Xmx4g", "-XX:+AlwaysPreTouch"})
public abstract class BrokerSuite {
  BrokerSuite() {}
}
