/** The broker, the topics and the peers that the suites and the demo share. */
@NullMarked
package io.recordcache.benchmarks.workload;

import org.jspecify.annotations.NullMarked;
