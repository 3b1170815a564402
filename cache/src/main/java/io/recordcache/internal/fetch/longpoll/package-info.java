/**
 * Waiting at the end of a log, with one request in flight for all who wait there. Not API: it
 * changes without notice.
 */
@NullMarked
package io.recordcache.internal.fetch.longpoll;

import org.jspecify.annotations.NullMarked;
