/** Runs groups of benchmarks, and writes their tables into the manual. */
@NullMarked
package io.recordcache.benchmarks.runner;

import org.jspecify.annotations.NullMarked;
