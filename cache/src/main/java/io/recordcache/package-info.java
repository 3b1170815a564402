/** Reads Kafka through a cache of the raw batches that brokers return. */
@NullMarked
package io.recordcache;

import org.jspecify.annotations.NullMarked;
