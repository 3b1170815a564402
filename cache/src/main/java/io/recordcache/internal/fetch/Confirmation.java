package io.recordcache.internal.fetch;

/**
 * What a leader said when it was asked about a partition.
 *
 * @param settled whether the watermarks cover all that earlier leaders acknowledged
 * @param standing of the claim that was asked about
 */
public record Confirmation(Watermarks marks, boolean settled, Standing standing) {}
