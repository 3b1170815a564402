/**
 * Turns the cache's requests and replies into Kafka's and back. One built jar must link with every
 * supported kafka-clients, so what has moved between versions is reached through {@link
 * io.recordcache.internal.wire.ClientCompat}. Not API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.wire;

import org.jspecify.annotations.NullMarked;
