/** Shared between recordcache's modules. Not API: it changes without notice. */
@NullMarked
package io.recordcache.storage.internal;

import org.jspecify.annotations.NullMarked;
