/**
 * The cache's own reads, above the fetch cache: finding leaders, retrying, timing out and reading
 * ahead. Not API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.read;

import org.jspecify.annotations.NullMarked;
