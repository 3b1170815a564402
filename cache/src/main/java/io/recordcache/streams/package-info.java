/** The cache under Kafka Streams. Only this package needs {@code kafka-streams}. */
@NullMarked
package io.recordcache.streams;

import org.jspecify.annotations.NullMarked;
