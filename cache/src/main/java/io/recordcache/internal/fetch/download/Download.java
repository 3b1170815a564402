package io.recordcache.internal.fetch.download;

import io.recordcache.internal.fetch.lease.Lease;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.stored.LogView;
import io.recordcache.internal.stored.RunNotes;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.transport.Stamp;
import java.util.Comparator;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One partition's part in one request for records, from before it is sent until its batches are
 * stored. {@link Downloader#plan} makes one, and it costs nothing if it is never sent. Thread-safe.
 */
public final class Download {
  static final Comparator<Download> ORDER =
      Comparator.comparingLong(Download::offset)
          .thenComparingLong(download -> download.stamp.ticket().number());

  /**
   * Batches that have arrived and can be cached, and their notes.
   *
   * @param live whether their reader had been waiting for them, and so will fetch the next ones too
   */
  public record Landed(Slice slice, RunNotes notes, boolean live) {}

  private final Upstream sender;
  private final PartitionDownloads shared;
  private final Lease lease;
  private final Fetch.Part part;
  private final boolean readCommitted;
  private final Stamp stamp;
  private final long readSinceMs;
  private final long generation;
  private final boolean plannedAtEnd;
  private final boolean plannedAmongStored;
  private final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();
  private final CompletableFuture<@Nullable Void> offered = new CompletableFuture<>();
  private final CompletableFuture<@Nullable Void> probeSkipped = new CompletableFuture<>();
  private volatile @Nullable Landed landed;

  Download(
      Upstream sender,
      PartitionDownloads shared,
      Lease lease,
      Fetch.Part part,
      boolean readCommitted,
      Stamp stamp,
      long readSinceMs) {
    this.sender = sender;
    this.shared = shared;
    this.lease = lease;
    this.part = part;
    this.readCommitted = readCommitted;
    this.stamp = stamp;
    this.readSinceMs = readSinceMs;
    generation = lease.partition().view().generation();
    plannedAtEnd = isAtEnd();
    plannedAmongStored = lease.partition().view().mayHold(part.offset());
  }

  /** The connection that sends it. */
  public Upstream sender() {
    return sender;
  }

  /** All connections' downloads of its partition. */
  public PartitionDownloads shared() {
    return shared;
  }

  public Lease lease() {
    return lease;
  }

  public Fetch.Part part() {
    return part;
  }

  public Route route() {
    return part.route();
  }

  public long offset() {
    return part.offset();
  }

  public boolean readCommitted() {
    return readCommitted;
  }

  /** When it was planned, which is before it was sent. */
  public Stamp stamp() {
    return stamp;
  }

  /** When the read began that it is for. */
  long readSinceMs() {
    return readSinceMs;
  }

  /** The partition's when it was planned, so that an invalidation since then voids the result. */
  public long generation() {
    return generation;
  }

  /** Whether it was {@linkplain #isAtEnd at the log's end} when it was planned. */
  public boolean wasPlannedAtEnd() {
    return plannedAtEnd;
  }

  /** Whether its offset or a later one had been stored when it was planned. */
  boolean wasPlannedAmongStored() {
    return plannedAmongStored;
  }

  /** Whether its leader, when last heard, had no record at its offset or after it. */
  public boolean isAtEnd() {
    LogView view = lease.partition().view();
    return view.leaderEpoch() == route().leaderEpoch()
        && offset() >= view.watermarks().end(readCommitted);
  }

  /**
   * Completes when the request has ended, and always normally: no other reader inherits an error.
   */
  public CompletableFuture<@Nullable Void> ended() {
    return ended;
  }

  /** Completes when what landed has been offered to the storage, or given up on. */
  public CompletableFuture<@Nullable Void> offered() {
    return offered;
  }

  /**
   * Completes when storing it should no longer wait for a probe, because a caller waits for the
   * store and nobody is driving the connection that carries the probe.
   */
  CompletableFuture<@Nullable Void> probeSkipped() {
    return probeSkipped;
  }

  public @Nullable Landed landed() {
    return landed;
  }

  void land(Landed batches) {
    landed = batches;
  }
}
