/**
 * Waits for futures, and makes the exceptions that several packages share. Not API: it changes
 * without notice.
 */
@NullMarked
package io.recordcache.internal.failure;

import org.jspecify.annotations.NullMarked;
