package io.recordcache.cli.internal.directory;

import java.io.IOException;
import java.net.ConnectException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermissions;
import org.jspecify.annotations.Nullable;

/**
 * The Unix socket on which {@code serve} takes commands for the directory that it holds. It is for
 * its owner alone, like the cache's files, so the right to those is the right to manage them.
 */
public final class ControlSocket {
  private static final String FILE = "recordcache.socket";

  /** A socket's address has room for 104 bytes on macOS and 108 on Linux, and Java takes two. */
  private static final int MAX_PATH_BYTES = 100;

  private interface Use<T> {
    T of(UnixDomainSocketAddress address) throws IOException;
  }

  private ControlSocket() {}

  /** Listens, in place of any socket that a killed process has left. The caller holds the lock. */
  public static ServerSocketChannel listen(Path directory) throws IOException {
    // It is made in a folder that nobody else can enter, and moved once it has its permissions.
    Path folder = Files.createTempDirectory(directory, FILE);
    Path socket = folder.resolve("new");
    ServerSocketChannel channel = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    try {
      withAddress(socket, channel::bind);
      if (Files.getFileAttributeView(socket, PosixFileAttributeView.class) != null) {
        Files.setPosixFilePermissions(socket, PosixFilePermissions.fromString("rw-------"));
      }
      Files.move(socket, directory.resolve(FILE), StandardCopyOption.ATOMIC_MOVE);
      return channel;
    } catch (IOException e) {
      channel.close();
      Files.deleteIfExists(socket);
      throw e;
    } finally {
      Files.delete(folder);
    }
  }

  /** A connection to the {@code serve} that holds a directory, or null if none listens there. */
  public static @Nullable SocketChannel connect(Path directory) throws IOException {
    Path socket = directory.resolve(FILE);
    try {
      return Files.exists(socket) ? withAddress(socket, SocketChannel::open) : null;
    } catch (ConnectException leftByAKilledProcess) {
      return null;
    }
  }

  public static void remove(Path directory) throws IOException {
    Files.deleteIfExists(directory.resolve(FILE));
  }

  /** A path that is too long for an address is reached through a temporary link to its folder. */
  private static <T> T withAddress(Path socket, Use<T> use) throws IOException {
    if (socket.toString().getBytes(StandardCharsets.UTF_8).length <= MAX_PATH_BYTES) {
      return use.of(UnixDomainSocketAddress.of(socket));
    }
    Path temporary = Files.createTempDirectory("rc");
    Path link = temporary.resolve("d");
    try {
      Files.createSymbolicLink(link, socket.toAbsolutePath().getParent());
      return use.of(UnixDomainSocketAddress.of(link.resolve(socket.getFileName())));
    } finally {
      Files.deleteIfExists(link);
      Files.delete(temporary);
    }
  }
}
