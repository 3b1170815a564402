/** JMH suites and the demo. */
@NullMarked
package io.recordcache.benchmarks;

import org.jspecify.annotations.NullMarked;
