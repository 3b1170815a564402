package io.recordcache.proxy.internal.fetch;

import io.recordcache.internal.log.Slice;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import java.util.ArrayList;
import java.util.List;

/**
 * The replies that a fetch has so far. The cache answers as soon as it has a hit, however small. A
 * broker holds the last records of a log back until there are {@code min_bytes} of them, so such
 * hits are kept here while the cache is asked for what follows them.
 *
 * @param replies one for each part of the fetch
 */
record PartialAnswer(Fetch fetch, List<Reply> replies) {

  int sizeInBytes() {
    return replies.stream().mapToInt(Reply::sizeInBytes).sum();
  }

  /** Whether it is short of {@code min_bytes} only because the logs end. */
  boolean awaitsNewRecords() {
    int size = sizeInBytes();
    return size > 0 && size < fetch.minBytes() && replies.stream().allMatch(this::isAtLogEnd);
  }

  private boolean isAtLogEnd(Reply reply) {
    return reply.error() == null
        && (!reply.hasBatches() || end(reply) >= reply.watermarks().end(fetch.readCommitted()));
  }

  private static long end(Reply reply) {
    return reply.slices().get(reply.slices().size() - 1).to();
  }

  /** A fetch for what follows, within what is left of the limits. */
  Fetch rest(int maxWaitMs) {
    List<Fetch.Part> parts = new ArrayList<>();
    for (int i = 0; i < replies.size(); i++) {
      Fetch.Part part = fetch.parts().get(i);
      Reply reply = replies.get(i);
      parts.add(
          reply.hasBatches()
              ? new Fetch.Part(
                  part.route(), end(reply), Math.max(0, part.maxBytes() - reply.sizeInBytes()))
              : part);
    }
    int size = sizeInBytes();
    return new Fetch(
        fetch.broker(),
        parts,
        fetch.readCommitted(),
        maxWaitMs,
        fetch.minBytes() - size,
        fetch.maxBytes() - size,
        fetch.redirectable());
  }

  /**
   * With the replies to {@link #rest}. Both came by one route, and so from one leader's log. An
   * error replaces a partition's earlier batches, and no further batch may pass a limit.
   */
  PartialAnswer plus(List<Reply> more) {
    List<Reply> joined = new ArrayList<>();
    int room = fetch.maxBytes() - sizeInBytes();
    for (int i = 0; i < replies.size(); i++) {
      Reply first = replies.get(i);
      Reply next = more.get(i);
      if (next.error() != null || !next.watermarks().isKnown()) {
        joined.add(next.error() != null ? next : first);
        continue;
      }
      List<Slice> slices = new ArrayList<>(first.slices());
      int roomInPartition = fetch.parts().get(i).maxBytes() - first.sizeInBytes();
      for (Slice slice : next.slices()) {
        Slice fitting = slice.limit(Math.min(room, roomInPartition), false);
        if (fitting != null) {
          slices.add(fitting);
          room -= fitting.sizeInBytes();
          roomInPartition -= fitting.sizeInBytes();
        }
        if (fitting == null || fitting.to() < slice.to()) {
          break;
        }
      }
      joined.add(next.with(next.watermarks(), slices));
    }
    return new PartialAnswer(fetch, joined);
  }
}
