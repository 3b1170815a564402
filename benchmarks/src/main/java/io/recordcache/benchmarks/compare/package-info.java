/** The command that runs the suites beside their peers and writes a table and a chart. */
@NullMarked
package io.recordcache.benchmarks.compare;

import org.jspecify.annotations.NullMarked;
