package io.recordcache.pipeline.internal.write;

import io.recordcache.pipeline.WriteException;
import java.util.Map;

/** A writer's counts at one moment. {@code WriterStats} shows them, and says what each means. */
public record WriteCounts(
    long records,
    long batches,
    long uncompressedBytes,
    long compressedBytes,
    long bufferedBytes,
    Map<WriteException.Reason, Long> failures) {}
