package io.recordcache.internal.fetch;

/** An entry of a fetch response's aborted list. It means something in that response only. */
public record AbortedTransaction(long producerId, long firstOffset) {}
