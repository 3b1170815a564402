/**
 * Everything that touches the internals of kafka-clients. One built jar must link with every
 * supported version, so whatever has moved between them is reached through {@link
 * io.recordcache.internal.kafka.MovingParts} or {@link
 * io.recordcache.internal.kafka.ConsumerParts}. Not API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.kafka;

import org.jspecify.annotations.NullMarked;
