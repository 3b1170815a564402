package io.recordcache.internal.read;

import io.recordcache.internal.fetch.FetchCache;

/** What a cache's readers share. */
public record ReadContext(Logs logs, FetchCache cache, Windows windows) {}
