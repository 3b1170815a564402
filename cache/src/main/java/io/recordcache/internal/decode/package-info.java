/** Turns raw batches into records. Not API: it changes without notice. */
@NullMarked
package io.recordcache.internal.decode;

import org.jspecify.annotations.NullMarked;
