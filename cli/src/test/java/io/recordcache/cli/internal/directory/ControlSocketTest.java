package io.recordcache.cli.internal.directory;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@DisabledOnOs(OS.WINDOWS)
class ControlSocketTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 60, 200})
  void itIsTheOwnersAloneAtAPathOfAnyLengthAndReplacesAStaleOne(int length, @TempDir Path home)
      throws IOException {
    Path directory = Files.createDirectory(home.resolve("d".repeat(length)));
    assertThat(ControlSocket.connect(directory)).isNull();
    ControlSocket.listen(directory).close();
    assertThat(ControlSocket.connect(directory)).isNull();

    try (ServerSocketChannel listener = ControlSocket.listen(directory);
        SocketChannel caller = ControlSocket.connect(directory);
        SocketChannel accepted = listener.accept()) {
      assertThat(caller.isConnected() && accepted.isConnected()).isTrue();
      assertThat(Files.getPosixFilePermissions(directory.resolve("recordcache.socket")))
          .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }
    ControlSocket.remove(directory);
    assertThat(directory).isEmptyDirectory();
  }
}
