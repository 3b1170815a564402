package io.recordcache.proxy.internal.tls;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What was last read from some files. It is read again when they have changed, also by a symbolic
 * link that now leads elsewhere, and a failed reading leaves the last good value in use. {@link
 * #get} is thread-safe; one thread at a time may call the rest.
 */
public final class Reloading<T> {
  private static final Logger LOG = LoggerFactory.getLogger(Reloading.class);

  private final String name;
  private final List<Path> files;
  private final Supplier<T> reader;
  private Consumer<T> renewalCheck = unused -> {};
  private List<String> versionsRead = List.of();
  private List<String> versionsFailed = List.of();
  private volatile @Nullable T value;

  /**
   * One that has no value until {@link #set} or {@link #refresh}.
   *
   * @param name what the log calls the value
   */
  public Reloading(String name, List<Path> files, Supplier<T> reader) {
    this.name = name;
    this.files = files;
    this.reader = reader;
  }

  /** One that has been read. A failure to read it is thrown. */
  static <T> Reloading<T> read(String name, List<Path> files, Supplier<T> reader) {
    Reloading<T> reloading = new Reloading<>(name, files, reader);
    reloading.versionsRead = reloading.versions();
    reloading.value = reader.get();
    return reloading;
  }

  /** Takes a value that was just read from the files, which may be pipes. */
  public Reloading<T> set(T justRead) {
    versionsRead = versions();
    value = justRead;
    return this;
  }

  /** Adds a check that throws if a new value must not take the place of an earlier one. */
  Reloading<T> checkingRenewals(Consumer<T> check) {
    renewalCheck = check;
    return this;
  }

  public T get() {
    return Objects.requireNonNull(value);
  }

  boolean hasValue() {
    return value != null;
  }

  /**
   * Reads the files if they have changed, and returns whether that gave a new value. A failure may
   * pass, as a lack of file descriptors does, so it is logged once and tried again each time.
   */
  public boolean refresh() {
    // Taken first, so that a change during the reading is seen the next time.
    List<String> versions = versions();
    if (versions.equals(versionsRead)) {
      return false;
    }
    boolean hadValue = hasValue();
    try {
      T read = reader.get();
      if (hadValue) {
        renewalCheck.accept(read);
      }
      value = read;
    } catch (RuntimeException e) {
      if (!versions.equals(versionsFailed)) {
        LOG.warn("{} {}: {}", hadValue ? "Keeping the earlier" : "Ignoring", name, e.getMessage());
      }
      versionsFailed = versions;
      return false;
    }
    versionsRead = versions;
    if (hadValue) {
      LOG.info("Read {} again", name);
    }
    return true;
  }

  private List<String> versions() {
    return files.stream().map(Reloading::version).toList();
  }

  /** A text that changes with a file, or with any file in a folder of authorities. */
  private static String version(Path path) {
    if (!Files.isDirectory(path)) {
      return fileVersion(path);
    }
    try (Stream<Path> inside = Files.list(path)) {
      return inside.sorted().map(Reloading::fileVersion).collect(Collectors.joining(","));
    } catch (IOException | UncheckedIOException e) {
      return "unreadable";
    }
  }

  private static String fileVersion(Path path) {
    try {
      BasicFileAttributes file = Files.readAttributes(path, BasicFileAttributes.class);
      return file.isRegularFile()
          ? "%s %s %d %b"
              .formatted(
                  file.fileKey(), file.lastModifiedTime(), file.size(), Files.isReadable(path))
          : "no file";
    } catch (IOException e) {
      return "no file";
    }
  }
}
