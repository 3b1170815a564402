/**
 * Batches, watermarks, epochs and verdicts as plain values, with no I/O and no threads. Not API: it
 * changes without notice.
 */
@NullMarked
package io.recordcache.internal.log;

import org.jspecify.annotations.NullMarked;
