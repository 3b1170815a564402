/** The storage on the Java heap. Not API: it changes without notice. */
@NullMarked
package io.recordcache.storage.internal.memory;

import org.jspecify.annotations.NullMarked;
