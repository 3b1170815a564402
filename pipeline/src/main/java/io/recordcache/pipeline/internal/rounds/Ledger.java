package io.recordcache.pipeline.internal.rounds;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The unfinished records of a partition, and how far the finished ones reach without a break. Not
 * thread-safe.
 *
 * <p>Only unfinished records are linked, in offset order. Each remembers in {@code doneThrough} the
 * last of the finished records directly after it, and hands that to its predecessor when it
 * finishes itself. So finishing takes constant time, gaps in the offsets do not matter, and
 * finished records behind a stuck one take no memory.
 */
final class Ledger<K, V> {
  private @Nullable Delivery<K, V> first;
  private @Nullable Delivery<K, V> last;
  private @Nullable Delivery<K, V> prefixEnd;
  private @Nullable Delivery<K, V> firstWaiting;
  private @Nullable Delivery<K, V> newest;
  private long bytes;

  void add(Delivery<K, V> delivery) {
    delivery.previous = last;
    if (last == null) {
      first = delivery;
    } else {
      last.next = delivery;
    }
    last = delivery;
    newest = delivery;
    if (firstWaiting == null) {
      firstWaiting = delivery;
    }
    bytes += delivery.bytes;
  }

  /** Finishes a record that was handed out. Doing so twice is harmless. */
  void finish(Delivery<K, V> delivery) {
    if (delivery.isDone()) {
      return;
    }
    Delivery<K, V> before = delivery.previous;
    Delivery<K, V> after = delivery.next;
    if (before == null) {
      prefixEnd = reach(delivery);
      first = after;
    } else {
      before.doneThrough = reach(delivery);
      before.next = after;
    }
    if (after == null) {
      last = before;
    } else {
      after.previous = before;
    }
    bytes -= delivery.bytes;
    delivery.previous = null;
    delivery.next = null;
    delivery.doneThrough = null;
    delivery.raw = null;
    delivery.record = null;
    delivery.undecodable = null;
  }

  /** The last record of the finished prefix, or null if there is none. */
  @Nullable Delivery<K, V> prefixEnd() {
    return prefixEnd;
  }

  /** What {@link #prefixEnd} would be if these records, in offset order, were finished. */
  @Nullable Delivery<K, V> prefixEndAfter(List<Delivery<K, V>> finished) {
    Delivery<K, V> end = prefixEnd;
    Delivery<K, V> unfinished = first;
    for (Delivery<K, V> delivery : finished) {
      if (delivery == unfinished) {
        end = reach(delivery);
        unfinished = delivery.next;
      }
    }
    return end;
  }

  /** The last record that was added, finished or not. */
  @Nullable Delivery<K, V> newest() {
    return newest;
  }

  /** The first record that is yet to be handed out. */
  @Nullable Delivery<K, V> firstWaiting() {
    return firstWaiting;
  }

  void handOut(List<Delivery<K, V>> round) {
    round.forEach(delivery -> delivery.handedOut = true);
    firstWaiting = round.get(round.size() - 1).next;
  }

  /** Makes every unfinished record wait again, and returns those that had been handed out. */
  List<Delivery<K, V>> takeBack() {
    List<Delivery<K, V>> taken = new ArrayList<>();
    for (Delivery<K, V> delivery = first;
        delivery != null && delivery.handedOut;
        delivery = delivery.next) {
      delivery.handedOut = false;
      taken.add(delivery);
    }
    firstWaiting = first;
    return taken;
  }

  /** Lets go of the waiting records, which a handler that is stuck would otherwise keep alive. */
  void dropWaiting() {
    newest = null;
    if (firstWaiting != null) {
      last = firstWaiting.previous;
      if (last == null) {
        first = null;
      } else {
        last.next = null;
      }
      firstWaiting = null;
    }
  }

  /** The weight of the unfinished records. */
  long bytes() {
    return bytes;
  }

  private static <K, V> Delivery<K, V> reach(Delivery<K, V> delivery) {
    return delivery.doneThrough == null ? delivery : delivery.doneThrough;
  }
}
