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
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The process as a command sees it. Data goes to {@link #out}, and all else to {@link #note}. */
public final class Console {
  private static final int BUFFER_BYTES = 64 << 10;

  /** The bits of a file's mode that give its type, and their value for a character device. */
  private static final int FILE_TYPE = 0xF000;

  private static final int CHARACTER_DEVICE = 0x2000;

  private final InputStream in;
  private final OutputStream out;
  private final PrintStream err;
  private final boolean outIsTerminal;
  private final boolean errIsTerminal;
  private final Map<String, String> environment;
  private volatile boolean silenced;
  private volatile UnaryOperator<String> noteFormat =
      note -> "recordcache: " + TerminalText.escape(note) + System.lineSeparator();

  public Console(
      InputStream in,
      OutputStream out,
      PrintStream err,
      boolean outIsTerminal,
      boolean errIsTerminal,
      Map<String, String> environment) {
    this.in = in;
    this.out = new BufferedOutputStream(new StandardOutput(out), BUFFER_BYTES);
    this.err = err;
    this.outIsTerminal = outIsTerminal;
    this.errIsTerminal = errIsTerminal;
    this.environment = environment;
  }

  public static Console system() {
    // System.out would swallow the failure of a write.
    OutputStream out = new FileOutputStream(FileDescriptor.out);
    return new Console(System.in, out, System.err, isTerminal(1), isTerminal(2), System.getenv());
  }

  /** Java can tell only whether input and output are both a terminal, so this asks the system. */
  private static boolean isTerminal(int descriptor) {
    try {
      Map<String, Object> file =
          Files.readAttributes(Path.of("/dev/fd/" + descriptor), "unix:mode,rdev");
      return file.get("mode") instanceof Integer mode
          && (mode & FILE_TYPE) == CHARACTER_DEVICE
          && !Files.getAttribute(Path.of("/dev/null"), "unix:rdev").equals(file.get("rdev"));
    } catch (IOException | UnsupportedOperationException notUnix) {
      return hasTerminal();
    }
  }

  @SuppressWarnings("SystemConsoleNull") // Since Java 22, which can be asked, it may not be null.
  private static boolean hasTerminal() {
    java.io.Console console = System.console();
    try {
      return console != null
          && (boolean) java.io.Console.class.getMethod("isTerminal").invoke(console);
    } catch (ReflectiveOperationException beforeJava22) {
      return true;
    }
  }

  public InputStream in() {
    return in;
  }

  public OutputStream out() {
    return out;
  }

  public void println(String data) throws IOException {
    out.write(((outIsTerminal ? TerminalText.escape(data) : data) + "\n").getBytes(UTF_8));
  }

  public void flush() throws IOException {
    out.flush();
  }

  /** Writes one line to standard error. */
  public void note(String message) {
    status(noteFormat.apply(message));
  }

  /** Changes how further notes are written. The format adds the line's end. */
  void formatNotes(UnaryOperator<String> format) {
    noteFormat = format;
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

  public boolean outIsTerminal() {
    return outIsTerminal;
  }

  public boolean errIsTerminal() {
    return errIsTerminal;
  }

  public Path home() {
    String home = variable("HOME");
    return Path.of(home == null || home.isEmpty() ? System.getProperty("user.home") : home);
  }

  public Map<String, String> environment() {
    return environment;
  }

  public @Nullable String variable(String name) {
    return environment.get(name);
  }
}
