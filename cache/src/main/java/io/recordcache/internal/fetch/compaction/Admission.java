package io.recordcache.internal.fetch.compaction;

import io.recordcache.internal.transport.Stamp;

/**
 * A check's result that lets a {@link Replay} have stored batches which are older than the replay.
 *
 * @param asked the leader named the log's end after this, so it holds for replays that began before
 * @param from the lowest offset that it holds for
 * @param end the log's high watermark at that time
 * @param maxAgeMs how long before the replay's start the batches must have been true
 * @param safeAgeMs up to this age they are as good as new. Older ones count as unchecked, so the
 *     replay fails if it meets a gap below {@code end}.
 * @param compacted false if it was given to a topic that was not known to be compacted
 */
record Admission(
    long generation,
    Stamp asked,
    long from,
    long end,
    long maxAgeMs,
    long safeAgeMs,
    boolean compacted) {}
