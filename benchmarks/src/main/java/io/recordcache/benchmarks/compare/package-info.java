/** The groups that JMH measures: their rows, and the forks that are run for them. */
@NullMarked
package io.recordcache.benchmarks.compare;

import org.jspecify.annotations.NullMarked;
