package io.recordcache.storage;

import java.io.IOException;
import java.nio.channels.WritableByteChannel;

/** The bytes of a table's index, for {@link RecordStorage#storeIndex}. Opaque to a storage. */
@FunctionalInterface
public interface IndexContent {
  /** Writes them all, and leaves the channel open. */
  void writeTo(WritableByteChannel channel) throws IOException;
}
