package io.recordcache.internal.security;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import org.apache.kafka.common.config.ConfigException;
import org.jspecify.annotations.Nullable;

/** Where certificates or a key come from: a path, or the text of a setting. */
record PemSource(String setting, @Nullable Path path, String text) {
  /** Far above any bundle of authorities, and a bound on what a mistaken path can cost. */
  private static final int MAX_BYTES = 16 << 20;

  /** Removes {@code prefix.location} and {@code prefix.pem}, of which one may be set. */
  static @Nullable PemSource take(PendingSettings settings, String prefix) {
    String location = settings.take(prefix + ".location");
    if (location != null) {
      settings.refuseBeside(prefix + ".location", prefix + ".pem");
    }
    String text = settings.take(prefix + ".pem");
    if (location == null) {
      return text == null ? null : new PemSource(prefix + ".pem", null, text);
    }
    if (location.contains("-----BEGIN")) {
      throw new ConfigException(prefix + ".location takes a path; give text as " + prefix + ".pem");
    }
    try {
      return new PemSource(prefix + ".location", Path.of(location), "");
    } catch (InvalidPathException e) {
      throw new ConfigException(prefix + ".location: " + e.getMessage());
    }
  }

  /** The source for one file of this folder. */
  PemSource file(Path file) {
    return new PemSource(setting, file, "");
  }

  byte[] read() {
    if (path == null) {
      // A value that had to fit on one line spells its line breaks out.
      return text.replace("\\n", "\n").getBytes(UTF_8);
    }
    // On some JDKs the file's own readNBytes seeks, which fails on a pipe.
    try (InputStream in = new DataInputStream(Files.newInputStream(path))) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw error("is too large to be a PEM file");
      }
      return bytes;
    } catch (IOException e) {
      throw unreadable(e);
    }
  }

  ConfigException unreadable(IOException cause) {
    if (cause instanceof NoSuchFileException) {
      return error("does not exist");
    }
    return error(
        "cannot be read: "
            + (cause instanceof AccessDeniedException ? "permission denied" : cause.getMessage()));
  }

  /** An error whose sentence has this source as its subject. */
  ConfigException error(String predicate) {
    return new ConfigException(this + " " + predicate);
  }

  @Override
  public String toString() {
    return path == null ? setting : setting + " " + path;
  }
}
