package io.recordcache.internal.fetch.lease;

import io.recordcache.internal.log.ClaimStatus;
import io.recordcache.internal.log.Watermarks;

/**
 * What a leader said when it was asked about a partition.
 *
 * @param settled whether the watermarks cover all that earlier leaders acknowledged
 * @param status of the claim that was asked about
 */
public record Confirmation(Watermarks watermarks, boolean settled, ClaimStatus status) {}
