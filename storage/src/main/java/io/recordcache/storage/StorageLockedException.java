package io.recordcache.storage;

/** A storage directory is already open, in this process or in another. */
public final class StorageLockedException extends IllegalStateException {
  private static final long serialVersionUID = 1L;

  /** Creates one whose message names the directory. */
  public StorageLockedException(String message) {
    super(message);
  }
}
