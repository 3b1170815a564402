/** The JMH suites. What they measure on is in {@code contender} and {@code workload}. */
@NullMarked
package io.recordcache.benchmarks.suite;

import org.jspecify.annotations.NullMarked;
