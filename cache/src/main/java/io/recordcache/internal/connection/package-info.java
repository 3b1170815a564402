/**
 * Sends requests over the network client inside a {@code KafkaConsumer}, be it the cache's private
 * one or an attached one. Not API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.connection;

import org.jspecify.annotations.NullMarked;
