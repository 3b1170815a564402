package io.recordcache.internal.table;

import java.util.concurrent.CompletableFuture;

/** How a table's code waits for a future: by blocking, or in a simulation by letting time pass. */
interface Awaiter {
  /** The future's result, or its failure thrown. */
  <T> T await(CompletableFuture<T> future);
}
