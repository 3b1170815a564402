package io.recordcache.cli.internal.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * A command that {@code serve} is asked to run on the directory that it holds, and the bytes of
 * that exchange. A connection carries one.
 *
 * <pre>
 * request = version int32, terminal int8, texts (the words), texts (a name, its value, and so on)
 * texts   = count int32, text*
 * text    = length int32, UTF-8
 * reply   = text* (for standard error), -1 int32, exit status int32
 * </pre>
 *
 * @param words the command line, from the command's name on
 * @param config the caller's settings for the Kafka client, credentials included
 */
record ControlRequest(List<String> words, Map<String, String> config, boolean errIsTerminal) {
  private static final int VERSION = 1;
  private static final int END_OF_TEXTS = -1;

  /** Room for a large bundle of certificates. */
  private static final int MAX_TEXTS_BYTES = 4 << 20;

  /** Has the request run, shows what it prints, and returns its exit status. */
  int send(SocketChannel serve, Console console) {
    try {
      DataOutputStream out = output(serve);
      out.writeInt(VERSION);
      out.writeBoolean(errIsTerminal);
      writeTexts(words, out);
      writeTexts(
          config.entrySet().stream().flatMap(e -> Stream.of(e.getKey(), e.getValue())).toList(),
          out);
      out.flush();

      DataInputStream in = new DataInputStream(Channels.newInputStream(serve));
      for (int length; (length = in.readInt()) != END_OF_TEXTS; ) {
        console.status(new String(in.readNBytes(length), UTF_8));
      }
      return in.readInt();
    } catch (IOException e) {
      throw new CommandException(
          "the serve that holds the directory ended the connection before %s was done; run it again"
              .formatted(words.get(0)));
    }
  }

  static ControlRequest receive(SocketChannel caller) throws IOException {
    DataInputStream in = new DataInputStream(Channels.newInputStream(caller));
    if (in.readInt() != VERSION) {
      throw new CommandException("the serve that holds the directory is of another version");
    }
    boolean errIsTerminal = in.readBoolean();
    List<String> words = readTexts(in);
    List<String> settings = readTexts(in);
    Map<String, String> config = new HashMap<>();
    for (int i = 1; i < settings.size(); i += 2) {
      config.put(settings.get(i - 1), settings.get(i));
    }
    return new ControlRequest(words, config, errIsTerminal);
  }

  /** What is written to it appears on the caller's standard error. */
  static OutputStream standardError(SocketChannel caller) {
    DataOutputStream out = output(caller);
    return new OutputStream() {
      @Override
      public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
      }

      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        out.writeInt(length);
        out.write(bytes, offset, length);
        out.flush();
      }
    };
  }

  static void finish(SocketChannel caller, int status) throws IOException {
    caller.write(ByteBuffer.allocate(2 * Integer.BYTES).putInt(END_OF_TEXTS).putInt(status).flip());
  }

  private static DataOutputStream output(SocketChannel channel) {
    return new DataOutputStream(new BufferedOutputStream(Channels.newOutputStream(channel)));
  }

  private static void writeTexts(List<String> texts, DataOutputStream out) throws IOException {
    out.writeInt(texts.size());
    for (String text : texts) {
      byte[] bytes = text.getBytes(UTF_8);
      out.writeInt(bytes.length);
      out.write(bytes);
    }
  }

  private static List<String> readTexts(DataInputStream in) throws IOException {
    List<String> texts = new ArrayList<>();
    int bytesLeft = MAX_TEXTS_BYTES;
    for (int count = in.readInt(); count > 0; count--) {
      int length = in.readInt();
      if (length < 0 || length > bytesLeft) {
        throw new CommandException("the arguments or the settings are over 4 MiB");
      }
      bytesLeft -= length + Integer.BYTES;
      texts.add(new String(in.readNBytes(length), UTF_8));
    }
    return texts;
  }

  /** Without the settings, which hold secrets, and the words, which may. */
  @Override
  public String toString() {
    return "ControlRequest";
  }
}
