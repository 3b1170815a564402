package io.recordcache.internal.fetch;

import io.recordcache.internal.log.ResponseLimits;
import io.recordcache.internal.log.Slice;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.storage.internal.BatchHeader;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The batches that a fetch has been served while it waits for its {@code min_bytes}. It holds
 * little more than that many bytes. Not thread-safe.
 */
final class MinBytesBuffer {
  private final Fetch fetch;

  /** For each part, the latest reply that said anything, and all the batches. */
  private final List<Reply> latest;

  private final List<List<Slice>> slices = new ArrayList<>();
  private final long[] partBytes;
  private long bytes;

  MinBytesBuffer(Fetch fetch) {
    this.fetch = fetch;
    partBytes = new long[fetch.parts().size()];
    latest =
        new ArrayList<>(Collections.nCopies(partBytes.length, Reply.empty(Watermarks.UNKNOWN)));
    fetch.parts().forEach(part -> slices.add(new ArrayList<>()));
  }

  /** Whether replies have batches, and none of those stops short of its log's end. */
  static boolean reachTheEnds(Fetch fetch, List<Reply> replies) {
    boolean any = false;
    for (Reply reply : replies) {
      if (reply.hasBatches()) {
        Slice last = reply.slices().get(reply.slices().size() - 1);
        if (last.to() < reply.watermarks().end(fetch.readCommitted())) {
          return false;
        }
        any = true;
      }
    }
    return any;
  }

  /** Takes in replies, and returns the fetch for what is still lacking, or null if it is time. */
  @Nullable Fetch add(List<Reply> replies, int leftMs) {
    long before = bytes;
    boolean ends = leftMs == 0;
    List<Fetch.Part> rest = new ArrayList<>();
    for (int i = 0; i < replies.size(); i++) {
      Fetch.Part part = fetch.parts().get(i);
      ends |= !add(i, replies.get(i)) || partBytes[i] >= part.maxBytes();
      List<Slice> own = slices.get(i);
      long next = own.isEmpty() ? part.offset() : own.get(own.size() - 1).to();
      rest.add(new Fetch.Part(part.route(), next, (int) (part.maxBytes() - partBytes[i])));
    }
    if (ends || bytes == before || bytes >= Math.min(fetch.minBytes(), fetch.maxBytes())) {
      return null;
    }
    return new Fetch(
        fetch.broker(),
        rest,
        fetch.readCommitted(),
        leftMs,
        (int) (fetch.minBytes() - bytes),
        (int) (fetch.maxBytes() - bytes),
        fetch.redirectable());
  }

  /** Returns whether the partition may be waited for any longer. */
  private boolean add(int index, Reply reply) {
    List<Slice> own = slices.get(index);
    if (reply.error() != null || reply.preferredReplica() >= 0) {
      own.clear();
      latest.set(index, reply);
      return false;
    }
    if (reply.hasBatches()
        && !own.isEmpty()
        && !follows(reply.slices().get(0), own.get(own.size() - 1))) {
      return false;
    }
    if (reply.hasBatches() || reply.watermarks().isKnown()) {
      latest.set(index, reply);
    }
    own.addAll(reply.slices());
    partBytes[index] += reply.sizeInBytes();
    bytes += reply.sizeInBytes();
    return true;
  }

  private static boolean follows(Slice next, Slice last) {
    return next.generation() == last.generation()
        && BatchHeader.baseOffset(next.array(), next.start()) >= last.to();
  }

  /** A reply for each part. Only the first batch of all may pass the fetch's limits. */
  List<Reply> replies() {
    ResponseLimits limits = new ResponseLimits(fetch.maxBytes());
    List<Reply> replies = new ArrayList<>();
    for (int i = 0; i < latest.size(); i++) {
      limits.nextPartition(fetch.parts().get(i).maxBytes());
      List<Slice> fitting = limits.takeAll(slices.get(i));
      replies.add(latest.get(i).with(latest.get(i).watermarks(), fitting));
    }
    return replies;
  }
}
