package io.recordcache.storage.internal.disk;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class LocalFileTest {
  /** A zip file system stands in for that of Windows: neither has POSIX attributes. */
  @Test
  void withoutPosixAFileGetsNoExecutorAndSoNoThreadOfItsOwn(@TempDir Path path) throws IOException {
    try (FileSystem other =
        FileSystems.newFileSystem(path.resolve("files.zip"), Map.of("create", "true"))) {
      assertThat(LocalFile.executor(other)).isNull();
    }
  }

  @Test
  @DisabledOnOs(OS.WINDOWS)
  void withPosixTheCallerDoesTheWork() throws ExecutionException, InterruptedException {
    assertThat(LocalFile.executor(FileSystems.getDefault()).submit(Thread::currentThread).get())
        .isSameAs(Thread.currentThread());
  }
}
