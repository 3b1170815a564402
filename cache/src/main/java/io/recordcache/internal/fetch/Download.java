package io.recordcache.internal.fetch;

import io.recordcache.internal.fetch.compaction.Replay;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Stamp;
import java.util.Comparator;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One partition's part in one request for records, from before it is sent until it is stored. */
final class Download {
  static final Comparator<Download> ORDER =
      Comparator.<Download>comparingLong(download -> download.part.offset())
          .thenComparingLong(download -> download.stamp.ticket().number());

  /**
   * Batches that can be cached, and their notes.
   *
   * @param live whether their reader had been waiting for them, and so will fetch the next ones too
   */
  record Landed(Slice slice, RunNotes notes, boolean live) {}

  final Lease lease;
  final Fetch.Part part;
  final boolean readCommitted;
  final Stamp stamp;

  /** When the read began that it is for. */
  final long readSinceMs;

  /** As read before the request was sent, so that an invalidation since then voids the result. */
  final long generation;

  /** Whether it was {@linkplain #isAtEnd at the log's end} when it was made. */
  final boolean madeAtEnd;

  /** Completes when the request has ended, and always normally: no joiner inherits an error. */
  final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();

  /** Completes when what landed has been offered to the storage, or given up on. */
  final CompletableFuture<@Nullable Void> offered = new CompletableFuture<>();

  /**
   * Completes when the store should stop waiting for its probe, because a caller waits for the
   * store and nobody is driving the connection that carries the probe.
   */
  final CompletableFuture<@Nullable Void> skipProbe = new CompletableFuture<>();

  volatile @Nullable Landed landed;

  Download(
      Lease lease, Fetch.Part part, boolean readCommitted, Stamp stamp, @Nullable Replay replay) {
    this(lease, part, readCommitted, stamp, replay == null ? stamp.wallMs() : replay.sinceMs());
  }

  Download(Lease lease, Fetch.Part part, boolean readCommitted, Stamp stamp, long readSinceMs) {
    this.readSinceMs = readSinceMs;
    this.lease = lease;
    this.part = part;
    this.readCommitted = readCommitted;
    this.stamp = stamp;
    this.generation = lease.partition.view().generation();
    this.madeAtEnd = isAtEnd();
  }

  LogEnd logEnd() {
    return lease.downloads.logEnd(readCommitted);
  }

  /** Whether its leader, when last heard, had no record at its offset or after it. */
  boolean isAtEnd() {
    LogView view = lease.partition.view();
    return view.leaderEpoch() == part.route().leaderEpoch()
        && part.offset() >= view.watermarks().end(readCommitted);
  }
}
