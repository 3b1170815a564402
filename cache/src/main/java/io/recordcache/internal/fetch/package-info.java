/**
 * The fetch cache, which alone decides what may be served. It owns no thread and no socket, and
 * uses no Kafka internals. Not API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.fetch;

import org.jspecify.annotations.NullMarked;
