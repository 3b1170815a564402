/** What rebuilding state from a compacted topic costs, in bytes, time and heap. */
@NullMarked
package io.recordcache.benchmarks.compaction;

import org.jspecify.annotations.NullMarked;
