/**
 * The one account of the heap that a cache uses between a broker, its storage and its callers. Not
 * API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.memory;

import org.jspecify.annotations.NullMarked;
