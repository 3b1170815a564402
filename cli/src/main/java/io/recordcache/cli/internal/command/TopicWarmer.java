package io.recordcache.cli.internal.command;

import io.recordcache.OffsetRange;
import io.recordcache.RecordCache;
import io.recordcache.WarmProgress;
import io.recordcache.WarmResult;
import io.recordcache.cli.internal.output.ProgressBar;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.InterruptException;

/**
 * Warms partitions from many threads, under one progress bar, until it is plain that they do not
 * fit.
 *
 * <p>A partition's first download is small, and any number may overlap. Later ones grow to
 * megabytes and queue on one connection, where on a slow link too many of them would time out. So a
 * partition that needs more than one waits for a turn.
 */
final class TopicWarmer {
  private static final int TURNS = 3;

  private final RecordCache cache;
  private final ProgressBar bar;
  private final Semaphore turns = new Semaphore(TURNS, true);
  private final AtomicLong downloaded = new AtomicLong();

  /** The limit, less what is known to need room. A range's last download may reach beyond it. */
  private final AtomicLong room;

  TopicWarmer(RecordCache cache, long maxBytes, ProgressBar bar) {
    this.cache = cache;
    this.room = new AtomicLong(maxBytes);
    this.bar = bar;
  }

  /** Returns what did not stay stored, which is not known if it {@link #gaveUp}. */
  List<OffsetRange> warm(TopicPartition partition, OffsetRange offsets) {
    try (Progress progress = new Progress(offsets.from())) {
      checkRoom();
      WarmResult result = cache.warm(partition, offsets.from(), offsets.to(), progress);
      progress.reach(offsets.to(), result.bytesDownloaded());
      return result.missing();
    } catch (CancellationException e) {
      if (!gaveUp()) {
        throw e;
      }
      return List.of();
    }
  }

  boolean gaveUp() {
    return room.get() < 0;
  }

  long bytesDownloaded() {
    return downloaded.get();
  }

  private void checkRoom() {
    if (gaveUp()) {
      throw new CancellationException();
    }
  }

  private final class Progress implements Consumer<WarmProgress>, AutoCloseable {
    private long position;
    private long bytes;
    private boolean hasTurn;

    Progress(long from) {
      position = from;
    }

    @Override
    public void accept(WarmProgress now) {
      long added = reach(now.position(), now.bytesDownloaded());
      if (position >= now.range().to()) {
        return;
      }
      room.addAndGet(-added);
      checkRoom();
      if (!hasTurn && bytes > 0) {
        try {
          turns.acquire();
        } catch (InterruptedException e) {
          throw new InterruptException(e);
        }
        hasTurn = true;
      }
    }

    /** Returns the bytes downloaded since the last call. */
    long reach(long offset, long bytesDownloaded) {
      long added = bytesDownloaded - bytes;
      bar.advance(offset - position, downloaded.addAndGet(added));
      position = offset;
      bytes = bytesDownloaded;
      return added;
    }

    @Override
    public void close() {
      if (hasTurn) {
        turns.release();
      }
    }
  }
}
