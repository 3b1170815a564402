/** What takes turns in the JMH suites: caches, storages and their peers. */
@NullMarked
package io.recordcache.benchmarks.contender;

import org.jspecify.annotations.NullMarked;
