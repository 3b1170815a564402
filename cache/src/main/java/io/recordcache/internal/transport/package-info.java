/**
 * What the cache needs of brokers, clocks and threads, as interfaces and their values. Not API: it
 * changes without notice.
 */
@NullMarked
package io.recordcache.internal.transport;

import org.jspecify.annotations.NullMarked;
