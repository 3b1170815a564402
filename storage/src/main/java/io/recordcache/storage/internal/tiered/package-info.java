/** A fast storage in front of a large one. Not API: it changes without notice. */
@NullMarked
package io.recordcache.storage.internal.tiered;

import org.jspecify.annotations.NullMarked;
