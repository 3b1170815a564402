/**
 * What is known of each log, and what the storage keeps of it. All connections share it. Not API:
 * it changes without notice.
 *
 * <p><b>The locking rule.</b> Locks are taken in this order, and only the first three are held
 * while the storage is called:
 *
 * <pre>
 * 1 Catalog               invalidating, freeing and retiring partitions
 * 2 PartitionWriter       one partition's writes to the storage
 * 3 StoredPages           its stores of pages, against those of runs with gaps
 *
 * 4 Catalog.opening       which partitions and topics are open
 * 5 CachedPartition       changes of its view, and of what is known of its runs
 * 6 TopicCleaning, PendingInvalidations and the memory account, which call nothing
 * </pre>
 *
 * <p>So a thread that must not wait for the storage, such as a network thread, takes only the last
 * three. A hit in an open partition takes none: it reads one immutable {@code LogView}.
 */
@NullMarked
package io.recordcache.internal.stored;

import org.jspecify.annotations.NullMarked;
