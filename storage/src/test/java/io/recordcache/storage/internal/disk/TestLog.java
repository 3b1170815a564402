package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.Run;
import io.recordcache.storage.contract.RunBuilder;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Random;
import java.util.UUID;

/** One generation of a made-up partition, whose every byte can be told from any other's. */
record TestLog(PartitionKey key, long generation) {
  /** The offsets in each batch. */
  static final int SPAN = 10;

  private static final int MAX_BATCH_BYTES = 10_000_000;

  TestLog(int partition, long generation) {
    this(new PartitionKey("cluster", "orders", new UUID(1, 2), partition), generation);
  }

  static Random seededRandom() {
    long seed = Long.getLong("recordcache.seed", System.nanoTime());
    System.out.println("-Drecordcache.seed=" + seed);
    return new Random(seed);
  }

  TestLog nextGeneration() {
    return new TestLog(key, generation + 1);
  }

  PartitionState state(int metadataBytes) {
    return new PartitionState(generation, new byte[metadataBytes]);
  }

  TestLog begin(RecordStorage storage) {
    storage.writeState(key, state(16));
    return this;
  }

  Run run(long from, long to, int batchBytes) {
    long version = (generation * 10_000 + key.partition()) * MAX_BATCH_BYTES + batchBytes;
    return new RunBuilder(from, version)
        .batches((int) ((to - from) / SPAN), SPAN, batchBytes)
        .build();
  }

  boolean store(RecordStorage storage, long from, long to, int batchBytes) {
    return storage.store(key, generation, run(from, to, batchBytes));
  }

  /** Null for a miss. Fails on any byte that was not stored for this log and offset. */
  Run load(RecordStorage storage, long offset, int maxBytes) {
    Run run = storage.load(key, generation, offset, maxBytes);
    if (run != null) {
      Run right = run(run.from(), run.to(), batchBytes(run));
      if (offset < run.from()
          || offset >= run.to()
          || !Arrays.equals(run.metadata(), right.metadata())
          || !bytes(run).equals(bytes(right))) {
        throw new AssertionError("offset " + offset + " of " + this + " loaded a wrong " + run);
      }
    }
    return run;
  }

  /** How many batches of {@code [from, to)} a replay finds. */
  int hits(RecordStorage storage, long from, long to) {
    int hits = 0;
    for (long offset = from; offset < to; ) {
      Run run = load(storage, offset, 16 << 10);
      long next = run == null ? offset + SPAN : Math.min(run.to(), to);
      hits += run == null ? 0 : (int) ((next - offset) / SPAN);
      offset = next;
    }
    return hits;
  }

  void assertGone(RecordStorage storage) {
    PartitionState state = storage.readState(key);
    if (state != null && state.generation() == generation) {
      throw new AssertionError(this + " came back after its invalidation");
    }
  }

  static int batchBytes(Run run) {
    return (int) (ByteBuffer.wrap(run.metadata()).getLong() % MAX_BATCH_BYTES);
  }

  private static ByteBuffer bytes(Run run) {
    return ByteBuffer.wrap(run.array(), run.offset(), run.length());
  }
}
