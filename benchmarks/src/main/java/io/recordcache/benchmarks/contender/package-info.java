/** What takes turns in the warm benchmarks: caches, an earlier release, and the peers. */
@NullMarked
package io.recordcache.benchmarks.contender;

import org.jspecify.annotations.NullMarked;
