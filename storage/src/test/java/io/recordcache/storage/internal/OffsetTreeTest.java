package io.recordcache.storage.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Random;
import java.util.TreeSet;
import org.junit.jupiter.api.Test;

class OffsetTreeTest {
  @Test
  void agreesWithASortedSetWhileGrowingAndShrinking() {
    long seed = Long.getLong("recordcache.seed", System.nanoTime());
    System.out.println("OffsetTreeTest: -Drecordcache.seed=" + seed);
    Random random = new Random(seed);
    TreeSet<Long> model = new TreeSet<>();
    OffsetTree<Long> tree = OffsetTree.empty();
    for (int step = 0; step < 40_000 || !model.isEmpty(); step++) {
      long key = random.nextInt(100_000);
      if (step < 40_000 && random.nextInt(4) > 0) {
        tree = tree.with(key, key);
        model.add(key);
      } else {
        Long present = model.ceiling(key);
        long gone = present == null || step % 8 == 0 ? key : present;
        tree = tree.without(gone);
        model.remove(gone);
      }
      long probe = random.nextBoolean() ? key : random.nextInt(100_000);
      assertThat(tree.floor(probe)).isEqualTo(model.floor(probe));
      assertThat(tree.first()).isEqualTo(model.ceiling(0L));
      if (step % 100 == 0) {
        long to = probe + random.nextInt(2000);
        assertThat(tree.overlapping(probe, to, start -> start + 1))
            .isEqualTo(List.copyOf(model.subSet(probe, to)));
      }
    }
    assertThat(values(tree)).isEmpty();
  }

  @Test
  void anUpdateLeavesTheOldTreeAsItWas() {
    OffsetTree<Long> old = OffsetTree.<Long>empty().with(1, 1L).with(2, 2L);
    assertThat(values(old.without(1).with(3, 3L))).containsExactly(2L, 3L);
    assertThat(values(old)).containsExactly(1L, 2L);
  }

  @Test
  void aRangeThatStartsEarlierOverlapsUntilItEnds() {
    OffsetTree<Long> tree = OffsetTree.<Long>empty().with(10, 10L).with(20, 20L);
    assertThat(tree.overlapping(14, 21, start -> start + 5)).containsExactly(10L, 20L);
    assertThat(tree.overlapping(15, 20, start -> start + 5)).isEmpty();
    assertThat(tree.overlapping(12, 12, start -> start + 5)).isEmpty();
  }

  private static List<Long> values(OffsetTree<Long> tree) {
    return tree.overlapping(0, Long.MAX_VALUE, start -> start + 1);
  }
}
