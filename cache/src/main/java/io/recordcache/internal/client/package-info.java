/**
 * The cache's own connections, and the thread that drives them. Not API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.client;

import org.jspecify.annotations.NullMarked;
