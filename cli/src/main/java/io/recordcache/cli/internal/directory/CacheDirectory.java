package io.recordcache.cli.internal.directory;

import io.recordcache.cli.internal.console.ByteSize;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.internal.disk.DirectoryFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/**
 * The cache's directory and its limit. Only an explicit {@code --max-size} makes it shrink: the
 * last limit is kept in a file, and a directory that another program filled is given room.
 */
public final class CacheDirectory {
  static final long DEFAULT_MAX_BYTES = 10L << 30;
  static final long MIN_BYTES = 32 << 10;

  /** An empty file that says that the user has been told of the directory. */
  private static final String ANNOUNCED = "recordcache.announced";

  @Option(
      names = "--dir",
      paramLabel = "DIR",
      description =
          "The cache's directory. Default: $RECORDCACHE_DIR, or recordcache in $XDG_CACHE_HOME or ~/.cache.")
  @Nullable Path chosen;

  public boolean isDefault() {
    return chosen == null;
  }

  /** Says that records are kept in the default directory, unless that has been said before. */
  public void announce(Console console) {
    if (!isDefault()) {
      return;
    }
    try {
      Files.createFile(path(console).resolve(ANNOUNCED));
    } catch (IOException saidBeforeOrNotWritable) {
      return;
    }
    console.note(
        "records are cached unencrypted in "
            + path(console)
            + "; 'recordcache purge' deletes them, and get and read keep none with --no-disk");
  }

  public Path path(Console console) {
    if (chosen != null) {
      if (chosen.toString().isEmpty()) {
        throw new CommandException("--dir is empty");
      }
      return chosen;
    }
    // Otherwise a purge in serve's environment would succeed on another directory than serve's.
    String named = console.variable("RECORDCACHE_DIR");
    if (named != null && !named.isBlank()) {
      return Path.of(named.strip());
    }
    // The XDG specification has an empty or relative value ignored.
    String cacheHome = console.variable("XDG_CACHE_HOME");
    if (cacheHome != null && Path.of(cacheHome).isAbsolute()) {
      return Path.of(cacheHome, "recordcache");
    }
    return console.home().resolve(".cache/recordcache");
  }

  /**
   * Whether there is a cache to look at. Where there is none, looking must not create one.
   *
   * @throws CommandException if {@code --dir} names no directory, which is likely a slip
   */
  public boolean holdsCache(Console console) throws IOException {
    Path path = path(console);
    if (!Files.isDirectory(path)) {
      if (chosen != null) {
        throw new CommandException("--dir " + path + ": no such directory");
      }
      return false;
    }
    return DirectoryFiles.of(path).holdsStorage();
  }

  public String nothingCached(Console console) {
    return "nothing is cached in " + path(console);
  }

  /** Opens an existing cache to look at it. That neither minds another process nor hinders one. */
  public RecordStorage openReadOnly(Console console) throws IOException {
    if (!holdsCache(console)) {
      throw new CommandException(nothingCached(console));
    }
    return RecordStorage.readOnly(path(console));
  }

  /** Opens the cache with no limit, so that nothing is evicted. */
  public RecordStorage openAsItIs(Console console) {
    return RecordStorage.onDisk(path(console), Long.MAX_VALUE);
  }

  /** Opens the cache to fill it, creating it if need be. */
  public RecordStorage open(Console console, @Nullable Long maxBytes) throws IOException {
    if (maxBytes != null && maxBytes < MIN_BYTES) {
      throw new CommandException(
          "--max-size is " + ByteSize.format(maxBytes) + "; the least is 32K");
    }
    Path path = path(console);
    Long kept = KeptLimit.read(path);
    long limit = maxBytes != null ? maxBytes : limitThatEvictsNothing(path, kept);
    RecordStorage storage = RecordStorage.onDisk(path, limit);
    if (kept == null || kept != limit) {
      try {
        KeptLimit.write(path, limit);
      } catch (IOException e) {
        console.note("cannot write to " + path + ": " + ErrorLine.describe(e));
      }
    }
    return storage;
  }

  private static long limitThatEvictsNothing(Path path, @Nullable Long kept) throws IOException {
    long size = DirectoryFiles.of(path).sizeInBytes();
    if (kept != null && size <= kept) {
      return kept;
    }
    // A storage holds a part of its limit back for its own books.
    return Math.max(kept != null ? kept : DEFAULT_MAX_BYTES, size + size / 8 + MIN_BYTES);
  }
}
