package io.recordcache.cli.internal.output;

import io.recordcache.cli.internal.console.ByteSize;
import io.recordcache.cli.internal.console.Console;
import java.util.Locale;
import java.util.concurrent.TimeUnit;

/**
 * One line of standard error that is redrawn in place. Away from a terminal it shows nothing.
 * Thread-safe.
 */
public final class ProgressBar implements AutoCloseable {
  private static final int WIDTH = 30;
  private static final long REDRAW_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private final Console console;
  private final long total;
  private long done;
  private long drawnAt;
  private int drawnLength;

  public ProgressBar(Console console, long total) {
    this.console = console;
    this.total = total;
  }

  public synchronized void advance(long offsets, long bytesDownloaded) {
    done += offsets;
    long now = System.nanoTime();
    boolean due = drawnLength == 0 || done == total || now - drawnAt >= REDRAW_NANOS;
    if (!console.errIsTerminal() || !due) {
      return;
    }
    double share = total == 0 ? 1 : Math.min(1, (double) done / total);
    int filled = (int) (share * WIDTH);
    String line =
        String.format(
            Locale.ROOT,
            "[%s%s] %3d%% %10s downloaded",
            "#".repeat(filled),
            ".".repeat(WIDTH - filled),
            (int) (share * 100),
            ByteSize.format(bytesDownloaded));
    console.status("\r" + line);
    drawnAt = now;
    drawnLength = line.length();
  }

  /** Erases the line. */
  @Override
  public synchronized void close() {
    if (drawnLength > 0) {
      console.status("\r" + " ".repeat(drawnLength) + "\r");
    }
  }
}
