package io.recordcache.cli.internal.console;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import org.jspecify.annotations.Nullable;

/** Tells a closed pipe, which ends the command quietly, from a full disk, which is an error. */
final class StandardOutput extends FilterOutputStream {
  StandardOutput(OutputStream out) {
    super(out);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    try {
      out.write(bytes, offset, length);
    } catch (IOException e) {
      String message = String.valueOf(e.getMessage());
      // The second is how Windows puts it.
      throw message.equals(brokenPipeMessage()) || message.startsWith("The pipe ")
          ? new ClosedPipeException(e)
          : new IOException("cannot write to standard output", e);
    }
  }

  /** Java reports EPIPE only as text in the user's language, so break a pipe to learn the text. */
  private static @Nullable String brokenPipeMessage() {
    try {
      Pipe pipe = Pipe.open();
      pipe.source().close();
      try (Pipe.SinkChannel sink = pipe.sink()) {
        sink.write(ByteBuffer.allocate(1));
      }
      return null;
    } catch (IOException e) {
      return e.getMessage();
    }
  }
}
