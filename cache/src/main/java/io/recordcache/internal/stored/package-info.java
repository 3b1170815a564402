/**
 * What is known of each log, and what the storage keeps of it. All connections share it. Not API:
 * it changes without notice.
 */
@NullMarked
package io.recordcache.internal.stored;

import org.jspecify.annotations.NullMarked;
