package io.recordcache.internal.cursor;

import java.util.Arrays;

/** A reusable list of positions in an array. */
public final class Positions {
  private int[] values = new int[16];
  private int size;

  void add(int position) {
    if (size == values.length) {
      values = Arrays.copyOf(values, 2 * size);
    }
    values[size++] = position;
  }

  /**
   * Reads the cursor's batch to its end and lists its records. Like a consumer, it passes over a
   * record whose offset is not above all before it.
   */
  public void addRecords(RecordCursor cursor) {
    long highest = Long.MIN_VALUE;
    while (cursor.hasNext()) {
      int position = cursor.nextPosition();
      cursor.readNext();
      if (cursor.offset() > highest) {
        highest = cursor.offset();
        add(position);
      }
    }
  }

  public int get(int index) {
    return values[index];
  }

  public int size() {
    return size;
  }

  void clear() {
    size = 0;
  }

  void reverse() {
    for (int low = 0, high = size - 1; low < high; low++, high--) {
      int value = values[low];
      values[low] = values[high];
      values[high] = value;
    }
  }
}
