package io.recordcache.storage.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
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
      if (step % 5000 == 0) {
        Long floor = model.floor(probe);
        assertThat(values(tree, probe))
            .isEqualTo(List.copyOf(model.tailSet(floor == null ? 0 : floor)));
      }
    }
    assertThat(values(tree, 0)).isEmpty();
  }

  @Test
  void anUpdateLeavesTheOldTreeAsItWas() {
    OffsetTree<Long> old = OffsetTree.<Long>empty().with(1, 1L).with(2, 2L);
    assertThat(values(old.without(1).with(3, 3L), 0)).containsExactly(2L, 3L);
    assertThat(values(old, 0)).containsExactly(1L, 2L);
  }

  private static List<Long> values(OffsetTree<Long> tree, long from) {
    List<Long> values = new ArrayList<>();
    tree.visitFrom(from, values::add);
    return values;
  }
}
