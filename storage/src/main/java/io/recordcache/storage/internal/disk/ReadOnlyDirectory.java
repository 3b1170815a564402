package io.recordcache.storage.internal.disk;

import java.io.Closeable;
import java.io.IOException;
import java.util.Map;

/** A directory that is not ours to change, because it could not be locked or understood. */
final class ReadOnlyDirectory implements Directory {
  private final Directory directory;
  private final IOException reason;

  ReadOnlyDirectory(Directory directory, IOException reason) {
    this.directory = directory;
    this.reason = reason;
  }

  private IOException refusal() {
    return new IOException(directory + " was opened read-only because of " + reason, reason);
  }

  @Override
  public Map<String, Long> list() throws IOException {
    return directory.list();
  }

  @Override
  public OpenFile create(String name) throws IOException {
    throw refusal();
  }

  @Override
  public OpenFile openToRead(String name) throws IOException {
    return directory.openToRead(name);
  }

  @Override
  public OpenFile openToWrite(String name) throws IOException {
    throw refusal();
  }

  @Override
  public void delete(String name) throws IOException {
    throw refusal();
  }

  @Override
  public void rename(String from, String to) throws IOException {
    throw refusal();
  }

  @Override
  public void sync() throws IOException {
    directory.sync();
  }

  @Override
  public Closeable lock(boolean shared) throws IOException {
    throw refusal();
  }

  @Override
  public void keepLock() {
    // Nothing is changed through this, so nobody has to be kept out.
  }

  @Override
  public String toString() {
    return directory.toString();
  }
}
