/** Measures a table beside what people use instead: RocksDB, a GlobalKTable and a HashMap. */
@NullMarked
package io.recordcache.benchmarks.table;

import org.jspecify.annotations.NullMarked;
