package io.recordcache.cli.internal.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The process as a command sees it. Data goes to {@link #out}, and all else to {@link #note}. */
public final class Console {
  private static final int BUFFER_BYTES = 64 << 10;

  private final InputStream in;
  private final OutputStream out;
  private final PrintStream err;
  private final boolean errIsTerminal;
  private final Map<String, String> environment;
  private volatile boolean silenced;

  public Console(
      InputStream in,
      OutputStream out,
      PrintStream err,
      boolean errIsTerminal,
      Map<String, String> environment) {
    this.in = in;
    this.out = new BufferedOutputStream(new StandardOutput(out), BUFFER_BYTES);
    this.err = err;
    this.errIsTerminal = errIsTerminal;
    this.environment = environment;
  }

  public static Console system() {
    // System.out would swallow the failure of a write.
    OutputStream out = new FileOutputStream(FileDescriptor.out);
    return new Console(System.in, out, System.err, standardErrorIsTerminal(), System.getenv());
  }

  @SuppressWarnings("SystemConsoleNull") // It is null without a terminal on most JDKs.
  private static boolean standardErrorIsTerminal() {
    try {
      String device = Files.readSymbolicLink(Path.of("/proc/self/fd/2")).toString();
      return device.startsWith("/dev/pts/") || device.startsWith("/dev/tty");
    } catch (IOException | UnsupportedOperationException notLinux) {
      return System.console() != null;
    }
  }

  public InputStream in() {
    return in;
  }

  public OutputStream out() {
    return out;
  }

  public void println(String data) throws IOException {
    out.write((data + "\n").getBytes(UTF_8));
  }

  public void flush() throws IOException {
    out.flush();
  }

  /** Writes one line to standard error. */
  public void note(String message) {
    status("recordcache: " + message + System.lineSeparator());
  }

  /** Writes to standard error as it is. */
  public void status(String text) {
    if (!silenced) {
      err.print(text);
      err.flush();
    }
  }

  /** Drops further notes: after a signal, the failures that closing causes are no news. */
  public void silence() {
    silenced = true;
  }

  public boolean errIsTerminal() {
    return errIsTerminal;
  }

  public Path home() {
    String home = variable("HOME");
    return Path.of(home == null || home.isEmpty() ? System.getProperty("user.home") : home);
  }

  public @Nullable String variable(String name) {
    return environment.get(name);
  }
}
