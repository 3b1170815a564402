/**
 * Decompresses the records of a batch, in each of Kafka's codecs. Not API: it changes without
 * notice.
 */
@NullMarked
package io.recordcache.internal.codec;

import org.jspecify.annotations.NullMarked;
