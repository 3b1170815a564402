package io.recordcache;

/**
 * An entry of a fetch's list of aborted transactions. It means something only beside the batches
 * that it came with: from {@link #firstOffset} on, the producer's transactional batches among them
 * are aborted, up to its next abort marker.
 *
 * @param producerId the producer whose transaction was aborted
 * @param firstOffset where to start skipping. The transaction itself may have begun before the
 *     batches do.
 */
public record AbortedTransaction(long producerId, long firstOffset) {}
