package io.recordcache;

/**
 * How far {@link RecordCache#warm} has come.
 *
 * @param range the range being warmed: the one asked for, cut off at the end of the log
 * @param position the offset that it has reached
 * @param bytesDownloaded bytes of batches downloaded so far
 */
public record WarmProgress(OffsetRange range, long position, long bytesDownloaded) {}
