/**
 * Keeps cached batches true of a log that the broker compacts, without downloading them again. Not
 * API: it changes without notice.
 *
 * <p>The cleaner passes over a log in order, and erases every record that it may up to where it
 * stops. So the first record that it would erase, the <em>sentinel</em>, shows by still being there
 * that nothing after it has gone either. {@code SentinelSearch} finds one in the stored batches,
 * and {@code Check} asks the leader for it. {@code CompactionRules} says when that is needed: after
 * {@code compactedMaxAge} for any read, and at the start of each {@code Replay}, which must get the
 * tombstone of every value that it is given.
 */
@NullMarked
package io.recordcache.internal.fetch.compaction;

import org.jspecify.annotations.NullMarked;
