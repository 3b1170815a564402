/** Reads records from raw batches. Not API: it changes without notice. */
@NullMarked
package io.recordcache.internal.cursor;

import org.jspecify.annotations.NullMarked;
