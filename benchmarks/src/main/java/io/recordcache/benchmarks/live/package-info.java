/** What consumers that wait at the ends of logs cost, attached and plain. */
@NullMarked
package io.recordcache.benchmarks.live;

import org.jspecify.annotations.NullMarked;
