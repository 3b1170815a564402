package io.recordcache.storage.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * An immutable map from offsets to values: a B+ tree whose updates copy one path.
 *
 * <p>Readers need no lock and see an update of many entries whole or not at all. A lookup touches a
 * few arrays of primitives, where a skip list would chase dozens of pointers to boxed keys.
 *
 * <p>A branch's key is the least key under that child. Every node but the root holds between {@link
 * #MIN_WIDTH} and {@link #MAX_WIDTH} entries.
 */
public final class OffsetTree<V> {
  private static final int MAX_WIDTH = 32;
  private static final int MIN_WIDTH = MAX_WIDTH / 4;

  private final boolean leaf;
  private final long[] keys;

  /** Values in a leaf, subtrees in a branch. */
  private final Object[] slots;

  private OffsetTree(boolean leaf, long[] keys, Object[] slots) {
    this.leaf = leaf;
    this.keys = keys;
    this.slots = slots;
  }

  public static <V> OffsetTree<V> empty() {
    return new OffsetTree<>(true, new long[0], new Object[0]);
  }

  /** The value with the greatest key at or below this one. */
  public @Nullable V floor(long key) {
    OffsetTree<V> node = this;
    while (true) {
      int at = node.floorIndex(key);
      if (at < 0) {
        return null;
      }
      if (node.leaf) {
        return node.value(at);
      }
      node = node.child(at);
    }
  }

  /** The value with the least key. */
  public @Nullable V first() {
    return keys.length == 0 ? null : floor(keys[0]);
  }

  /**
   * The values that overlap {@code [from, to)}, in order, in a new list.
   *
   * @param end where a value's range ends. It starts at the key, and ranges must be disjoint.
   */
  public List<V> overlapping(long from, long to, ToLongFunction<V> end) {
    List<V> found = new ArrayList<>();
    if (from < to) {
      collect(from, to, end, found);
    }
    return found;
  }

  private void collect(long from, long to, ToLongFunction<V> end, List<V> found) {
    for (int at = Math.max(0, floorIndex(from)); at < keys.length && keys[at] < to; at++) {
      if (!leaf) {
        child(at).collect(from, to, end, found);
      } else if (end.applyAsLong(value(at)) > from) {
        found.add(value(at));
      }
    }
  }

  public OffsetTree<V> with(long key, V value) {
    return asRoot(update(key, value));
  }

  public OffsetTree<V> without(long key) {
    return asRoot(update(key, null));
  }

  private static <V> OffsetTree<V> asRoot(OffsetTree<V> node) {
    if (node.keys.length > MAX_WIDTH) {
      return node.underBranch();
    }
    return !node.leaf && node.keys.length == 1 ? node.child(0) : node;
  }

  /** Sets or removes an entry. The result may be too wide or narrow: its parent mends that. */
  private OffsetTree<V> update(long key, @Nullable V value) {
    int at = floorIndex(key);
    if (leaf) {
      OffsetTree<V> entry =
          value == null ? empty() : new OffsetTree<>(true, new long[] {key}, new Object[] {value});
      return splice(at >= 0 && keys[at] == key ? at : at + 1, at + 1, entry);
    }
    at = Math.max(0, at);
    OffsetTree<V> child = child(at).update(key, value);
    if (child.keys.length >= MIN_WIDTH) {
      return splice(at, at + 1, child.underBranch());
    }
    return at == 0
        ? splice(0, 2, child.followedBy(child(1)).underBranch())
        : splice(at - 1, at + 1, child(at - 1).followedBy(child).underBranch());
  }

  /** A branch over this node, or over its halves if it is too wide. */
  private OffsetTree<V> underBranch() {
    int width = keys.length;
    if (width <= MAX_WIDTH) {
      return new OffsetTree<>(false, new long[] {keys[0]}, new Object[] {this});
    }
    int half = width / 2;
    return new OffsetTree<>(
        false, new long[] {keys[0], keys[half]}, new Object[] {slice(0, half), slice(half, width)});
  }

  private OffsetTree<V> slice(int from, int to) {
    return new OffsetTree<>(
        leaf, Arrays.copyOfRange(keys, from, to), Arrays.copyOfRange(slots, from, to));
  }

  private OffsetTree<V> followedBy(OffsetTree<V> next) {
    return splice(keys.length, keys.length, next);
  }

  /** This node with another's entries in place of those in {@code [from, to)}. */
  private OffsetTree<V> splice(int from, int to, OffsetTree<V> entries) {
    int added = entries.keys.length;
    int tail = keys.length - to;
    long[] newKeys = Arrays.copyOf(keys, from + added + tail);
    Object[] newSlots = Arrays.copyOf(slots, from + added + tail);
    System.arraycopy(entries.keys, 0, newKeys, from, added);
    System.arraycopy(entries.slots, 0, newSlots, from, added);
    System.arraycopy(keys, to, newKeys, from + added, tail);
    System.arraycopy(slots, to, newSlots, from + added, tail);
    return new OffsetTree<>(leaf, newKeys, newSlots);
  }

  private int floorIndex(long key) {
    int at = Arrays.binarySearch(keys, key);
    return at >= 0 ? at : -at - 2;
  }

  @SuppressWarnings("unchecked") // a leaf's slots hold nothing else
  private V value(int at) {
    return (V) slots[at];
  }

  @SuppressWarnings("unchecked") // a branch's slots hold nothing else
  private OffsetTree<V> child(int at) {
    return (OffsetTree<V>) slots[at];
  }
}
