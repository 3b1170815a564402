/**
 * The storages over segment files: their owner and their readers. Not API: it changes without
 * notice, though the bytes that it writes do not (see {@code docs/disk-format.md}).
 */
@NullMarked
package io.recordcache.storage.internal.disk;

import org.jspecify.annotations.NullMarked;
