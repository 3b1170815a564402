/** Keeps and finds raw Kafka record batches, in memory or on disk. */
@NullMarked
package io.recordcache.storage;

import org.jspecify.annotations.NullMarked;
