package io.recordcache.benchmarks.table;

import io.recordcache.benchmarks.fixture.ScratchDirectory;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;
import org.lmdbjava.Dbi;
import org.lmdbjava.DbiFlags;
import org.lmdbjava.Env;
import org.lmdbjava.EnvFlags;
import org.lmdbjava.Txn;

/** A topic that a consumer has copied into LMDB, with a transaction for each poll. One thread. */
final class LmdbTable implements AutoCloseable {
  private final ScratchDirectory directory = new ScratchDirectory();
  private final ByteBuffer key = ByteBuffer.allocateDirect(256);
  private final Env<ByteBuffer> env;
  private final Dbi<ByteBuffer> db;
  private final Txn<ByteBuffer> kept;

  LmdbTable(KeyedTopic topic, Keying keying) throws IOException {
    // Neither flag affects a lookup. The second lets one thread have two transactions.
    env =
        Env.create()
            .setMapSize(64L << 30)
            .open(directory.path().toFile(), EnvFlags.MDB_NOSYNC, EnvFlags.MDB_NOTLS);
    db = env.openDbi((String) null, DbiFlags.MDB_CREATE);
    ByteBuffer value = ByteBuffer.allocateDirect(1 << 12);
    topic.consume(
        records -> {
          try (Txn<ByteBuffer> write = env.txnWrite()) {
            for (ConsumerRecord<byte[], byte[]> record : records) {
              key.clear().put(keying.key(record)).flip();
              db.put(write, key, value.clear().put(keying.value(record)).flip());
            }
            write.commit();
          }
        });
    kept = env.txnRead();
  }

  /** In a transaction of its own, so that it sees the latest write. */
  byte @Nullable [] get(byte[] wanted) {
    try (Txn<ByteBuffer> read = env.txnRead()) {
      return get(read, wanted);
    }
  }

  /** At LMDB's best: in one transaction that stays open. */
  byte @Nullable [] getInKeptTransaction(byte[] wanted) {
    return get(kept, wanted);
  }

  private byte @Nullable [] get(Txn<ByteBuffer> read, byte[] wanted) {
    ByteBuffer found = db.get(read, key.clear().put(wanted).flip());
    if (found == null) {
      return null;
    }
    byte[] copy = new byte[found.remaining()];
    found.get(copy);
    return copy;
  }

  long sizeInBytes() throws IOException {
    return Files.size(directory.path().resolve("data.mdb"));
  }

  @Override
  public void close() throws IOException {
    try (directory;
        env) {
      kept.close();
    }
  }
}
