/**
 * Answers a {@code ReadQuery} with a reader for each partition: finds their ranges, merges them and
 * follows them. Not API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.query;

import org.jspecify.annotations.NullMarked;
