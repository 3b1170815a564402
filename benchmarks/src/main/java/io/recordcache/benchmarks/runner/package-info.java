/** What all benchmarks use: child processes, samples, and the tables of the manual. */
@NullMarked
package io.recordcache.benchmarks.runner;

import org.jspecify.annotations.NullMarked;
