package io.recordcache.internal.fetch.longpoll;

import io.recordcache.internal.fetch.download.Download;
import io.recordcache.internal.fetch.download.Downloader;
import io.recordcache.internal.fetch.lease.FetchContext;
import io.recordcache.internal.fetch.lease.Probes;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Transport;
import org.jspecify.annotations.Nullable;

/** One connection's side of {@link LongPolls}: it sends that connection's polls. Thread-safe. */
public final class Poller {
  private final FetchContext context;
  private final LongPolls polls;
  private final Transport transport;
  private final Downloader downloader;
  private final Probes probes;
  private final long id;

  public Poller(
      FetchContext context,
      LongPolls polls,
      Transport transport,
      Downloader downloader,
      Probes probes) {
    this.context = context;
    this.polls = polls;
    this.transport = transport;
    this.downloader = downloader;
    this.probes = probes;
    id = polls.nextPollerId();
  }

  /**
   * The wait of a fetch that begins now.
   *
   * @param onSleep runs whenever it falls asleep, and must not block
   */
  public LogEndWait newWait(Fetch fetch, Runnable onSleep) {
    return new LogEndWait(context, polls, this, downloader, probes, fetch, onSleep);
  }

  /**
   * The download of a poll that is in flight at the same offset, if this connection may share it.
   */
  public @Nullable Download pollFor(Download wanted) {
    LogEnd.InFlight found = polls.joinable(this, wanted);
    return found == null ? null : found.download();
  }

  /** Stops all readers from waiting for another connection's download, if that is a poll. */
  public void giveUpOn(Download overdue) {
    polls.abandon(overdue);
  }

  /** Stops all readers from waiting for this connection's polls. */
  public void abandonPolls() {
    polls.abandonAll(this);
  }

  long id() {
    return id;
  }

  /** Whether a request on this connection would be sent and its answer taken in without delay. */
  boolean isResponsive(int broker) {
    return transport.isMoving() && !transport.isThrottled(broker);
  }

  long maxPartialPollNanos() {
    return transport.maxPartialPollNanos();
  }
}
