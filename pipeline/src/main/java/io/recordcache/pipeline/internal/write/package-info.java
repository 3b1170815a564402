/** Behind {@code RecordWriter}: admits writes, feeds the producer and completes the futures. */
@NullMarked
package io.recordcache.pipeline.internal.write;

import org.jspecify.annotations.NullMarked;
