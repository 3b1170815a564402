package io.recordcache.internal.fetch;

import java.util.Comparator;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One partition's part in one request for records, from before it is sent until it is stored. */
final class Download {
  static final Comparator<Download> ORDER =
      Comparator.<Download>comparingLong(download -> download.part.offset())
          .thenComparingLong(download -> download.stamp.ticket());

  /** Batches that can be cached, and their notes. */
  record Landed(Slice slice, RunNotes notes) {}

  final Lease lease;
  final Fetch.Part part;
  final boolean readCommitted;
  final Stamp stamp;

  /** As read before the request was sent, so that an invalidation since then voids the result. */
  final long generation;

  /** Completes when the request has ended, and always normally: no joiner inherits an error. */
  final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();

  /** Completes when what landed has been offered to the storage, or given up on. */
  final CompletableFuture<@Nullable Void> offered = new CompletableFuture<>();

  /** Completes if someone waits for the store, and the probe before it is going nowhere. */
  final CompletableFuture<@Nullable Void> hurried = new CompletableFuture<>();

  volatile @Nullable Landed landed;

  Download(Lease lease, Fetch.Part part, boolean readCommitted, Stamp stamp) {
    this.lease = lease;
    this.part = part;
    this.readCommitted = readCommitted;
    this.stamp = stamp;
    this.generation = lease.partition.view().generation();
  }
}
