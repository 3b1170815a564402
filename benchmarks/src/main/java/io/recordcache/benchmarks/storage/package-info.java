/** What a storage costs in space and heap, and what it saves when the log does not fit. */
@NullMarked
package io.recordcache.benchmarks.storage;

import org.jspecify.annotations.NullMarked;
