/**
 * Sends downloads, lets readers share them, and takes their batches to the storage. Not API: it
 * changes without notice.
 */
@NullMarked
package io.recordcache.internal.fetch.download;

import org.jspecify.annotations.NullMarked;
