package io.recordcache.cli.internal.command;

import io.recordcache.RecordReader;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Readers that were started ahead of their use, so that none is left open. Thread-safe. */
final class Readers implements AutoCloseable {
  private final Set<RecordReader> open = ConcurrentHashMap.newKeySet();

  /** Takes over a reader and moves it to its first record. Empty if it has none. */
  Optional<RecordReader> start(RecordReader reader) {
    open.add(reader);
    if (reader.next()) {
      return Optional.of(reader);
    }
    finish(reader);
    return Optional.empty();
  }

  void finish(RecordReader reader) {
    open.remove(reader);
    reader.close();
  }

  @Override
  public void close() {
    open.forEach(this::finish);
  }
}
