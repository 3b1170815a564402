package io.recordcache.internal.read;

import io.recordcache.RecordAddress;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.memory.Reservation;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Lets lookups out as the memory account has room for their batches. Partitions take turns, and one
 * with nothing under way goes first, so a stalled partition does not hold up the others.
 * Thread-safe.
 *
 * <p>A batch's size is known only when it lands, so room is made for a guess. A batch that proves
 * too large is dropped, and its lookup queued again.
 *
 * @param <T> what the caller keeps with each address
 */
public final class LookupQueue<T> {
  /** The most lookups under way in one partition. */
  public static final int WINDOW = 2048;

  /** Guessed until a batch of the topic has been seen: about the most that brokers accept. */
  private static final int UNSEEN_BATCH_BYTES = 1 << 20;

  /** The least guess. Timeouts run while lookups queue for the link, so their number is bounded. */
  private static final int MIN_BATCH_BYTES = 16 << 10;

  private static final int MAX_TOPICS = 1024;

  private final MemoryAccount account;
  private final long reserveBytes;
  private final Map<TopicPartition, Line> lines = new HashMap<>();
  private final Set<Line> idle = new LinkedHashSet<>();
  private final Set<Line> busy = new LinkedHashSet<>();
  private final Map<String, Integer> guessByTopic = new HashMap<>();
  private long fromReserveBytes;
  private long added;

  /** One address, from when it is queued until its batch is let go. */
  final class Lookup {
    final RecordAddress address;
    final T attachment;
    private final long number = added++;
    private final Reservation room = account.newReservation();
    private int knownBytes;
    private int reservedBytes;
    private long addedBeforeStart;

    /** Whether it keeps a batch of any size. One at a time does, so the queue always moves. */
    private boolean assured;

    private Lookup(RecordAddress address, T attachment) {
      this.address = address;
      this.attachment = attachment;
    }
  }

  private final class Line {
    final Deque<Lookup> waiting = new ArrayDeque<>();
    int underWay;
  }

  /**
   * Starts empty.
   *
   * @param reserveBytes what partitions with nothing under way may take though the account is full
   */
  LookupQueue(MemoryAccount account, long reserveBytes) {
    this.account = account;
    this.reserveBytes = reserveBytes;
  }

  synchronized void add(RecordAddress address, T attachment) {
    Line line = lines.computeIfAbsent(address.partition(), first -> new Line());
    line.waiting.add(new Lookup(address, attachment));
    if (line.waiting.size() == 1) {
      refile(address.partition());
    }
  }

  /** Queues them in the map's order, before any can begin. */
  synchronized void addAll(Map<RecordAddress, ? extends T> addresses) {
    addresses.forEach(this::add);
  }

  /** Whether a lookup in this partition would probably have to wait for others to end. */
  synchronized boolean isCongested(TopicPartition partition) {
    Line line = lines.get(partition);
    return fromReserveBytes > 0
        || !idle.isEmpty()
        || !busy.isEmpty()
        || (line != null && line.underWay >= WINDOW);
  }

  /** A lookup to begin now. Null if none waits, or if one under way must end first. */
  synchronized @Nullable Lookup next() {
    if (idle.isEmpty() && busy.isEmpty()) {
      return null;
    }
    Line line = (idle.isEmpty() ? busy : idle).iterator().next();
    Lookup lookup = line.waiting.element();
    TopicPartition partition = lookup.address.partition();
    int bytes =
        Math.max(
            lookup.knownBytes, guessByTopic.getOrDefault(partition.topic(), UNSEEN_BATCH_BYTES));
    if (!lookup.room.tryResize(bytes)) {
      if (line.underWay > 0 || (fromReserveBytes > 0 && fromReserveBytes + bytes > reserveBytes)) {
        return null;
      }
      lookup.room.resize(bytes);
      lookup.assured = fromReserveBytes == 0;
      lookup.reservedBytes = bytes;
      fromReserveBytes += bytes;
    }
    lookup.addedBeforeStart = added;
    line.waiting.remove();
    line.underWay++;
    refile(partition);
    return lookup;
  }

  /** What to keep of the chunk that a lookup found; null if it must be {@link #retry retried}. */
  @Nullable Chunk landed(Lookup lookup, Chunk chunk) {
    int bytes = chunk.sizeInBytes();
    if (bytes > 0) {
      learn(lookup, bytes);
    }
    return lookup.assured ? chunk.keptIn(lookup.room) : chunk.keptIfFitsIn(lookup.room);
  }

  private synchronized void learn(Lookup lookup, int bytes) {
    lookup.knownBytes = bytes;
    if (guessByTopic.size() >= MAX_TOPICS) {
      guessByTopic.clear();
    }
    guessByTopic.merge(
        lookup.address.partition().topic(),
        Math.max(MIN_BATCH_BYTES, bytes),
        (old, now) -> Math.max(now, old - old / 64));
  }

  /** Ends a lookup that {@link #next} began. */
  synchronized void end(Lookup lookup) {
    TopicPartition partition = lookup.address.partition();
    lookup.room.close();
    fromReserveBytes -= lookup.reservedBytes;
    lookup.reservedBytes = 0;
    lookup.assured = false;
    line(partition).underWay--;
    refile(partition);
  }

  /** Ends a lookup, and puts it back at the front. */
  synchronized void retry(Lookup lookup) {
    line(lookup.address.partition()).waiting.addFirst(lookup);
    end(lookup);
  }

  /** Takes out the lookups of its partition that have waited for as long as a failed one took. */
  synchronized List<Lookup> abandon(Lookup failed) {
    Deque<Lookup> waiting = line(failed.address.partition()).waiting;
    List<Lookup> abandoned = new ArrayList<>();
    while (!waiting.isEmpty() && waiting.element().number < failed.addedBeforeStart) {
      abandoned.add(waiting.remove());
    }
    refile(failed.address.partition());
    return abandoned;
  }

  private Line line(TopicPartition partition) {
    return Objects.requireNonNull(lines.get(partition));
  }

  /** Puts a partition last among those that are like it, or forgets it. */
  private void refile(TopicPartition partition) {
    Line line = line(partition);
    idle.remove(line);
    busy.remove(line);
    if (!line.waiting.isEmpty() && line.underWay < WINDOW) {
      (line.underWay == 0 ? idle : busy).add(line);
    } else if (line.underWay == 0) {
      lines.remove(partition);
    }
  }
}
