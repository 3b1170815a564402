package io.recordcache.storage.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.Run;
import io.recordcache.storage.StoredRange;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The part of {@link RecordStorageContract} on which offsets runs cover and replace. */
abstract class CoverageContract extends StorageUnderTest {
  @Test
  void loadsEveryOffsetOfARunAndNoOther() {
    store(run(100, 200, 1));
    checkLoads(90, 210);
  }

  @Test
  void aBatchCoversTheGapBeforeIt() {
    store(new RunBuilder(0, 1).gap(20).batch(7, 90).gap(6).batch(1, 61).build());
    store(new RunBuilder(50, 2).batch(5, 900).gap(1L << 40).batch(5, 900).build());
    checkLoads(0, 70);
    checkLoads((1L << 40) + 50, (1L << 40) + 70);
  }

  @Test
  void keepsTheHighestOffsets() {
    store(run(Long.MAX_VALUE - 30, Long.MAX_VALUE, 1));
    checkLoads(Long.MAX_VALUE - 40, Long.MAX_VALUE);
    assertThat(storage.load(KEY, GENERATION, Long.MAX_VALUE, 1)).isNull();
  }

  @Test
  void replaysLongRunsOfTinyAndOfHugeBatches() {
    Run tiny = new RunBuilder(0, 1).batches(10_000, 1, 70).build();
    Run huge = new RunBuilder(tiny.to(), 2).batches(8, 1000, 1 << 20).build();
    store(tiny);
    store(huge);
    for (long offset = 0; offset < huge.to(); ) {
      offset = load(offset, 1 << 20).to();
    }
    for (long offset = 0; offset < huge.to(); offset += 997) {
      load(offset, 1);
    }
  }

  @Test
  void touchingRunsKeepTheirOwnMetadata() {
    store(new RunBuilder(0, 1).batch(10, 80).metadata(new byte[0]).build());
    store(new RunBuilder(10, 2).batch(10, 80).metadata(new byte[Run.MAX_METADATA_BYTES]).build());
    store(run(20, 40, 3));
    checkLoads(0, 50);
  }

  @Test
  void aNewerRunWinsAndTheRemainderStays() {
    store(run(100, 200, 1));
    for (Run newer :
        List.of(run(140, 160, 2), run(80, 120, 3), run(180, 220, 4), run(140, 160, 5))) {
      store(newer);
      checkLoads(70, 230);
    }
    store(run(90, 210, 6));
    checkLoads(70, 230);
  }

  @Test
  void aBatchThatANewerRunCutsThroughIsGone() {
    store(run(0, 50, 1));
    store(run(15, 35, 2));
    checkLoads(0, 60);
    assertThat(storage.load(KEY, GENERATION, 12, 1)).isNull();
    assertThat(storage.load(KEY, GENERATION, 37, 1)).isNull();
  }

  @Test
  void aNewerGapErasesTheBatchesThatWereThere() {
    store(run(0, 50, 1));
    store(new RunBuilder(10, 2).gap(20).batch(10, 100).build());
    checkLoads(0, 60);
  }

  @Test
  void aNewerRunInsideAGapLeavesTheRestOfIt() {
    store(new RunBuilder(0, 1).batch(10, 100).gap(40).batch(10, 100).build());
    store(run(20, 30, 2));
    checkLoads(0, 70);
  }

  @Test
  void listsWhatIsCovered() {
    assertThat(storage.list(KEY, 0, Long.MAX_VALUE)).isEmpty();
    store(run(50, 70, 1));
    store(run(10, 30, 2));
    store(run(20, 40, 3));
    for (int from = 0; from < 80; from += 5) {
      for (int to = from + 1; to <= 81; to += 4) {
        model.checkList(from, to, storage.list(KEY, from, to));
      }
    }
    assertThat(storage.list(KEY, 40, 50)).isEmpty();
    assertThat(storage.list(OTHER, 0, 100)).isEmpty();
    assertThat(
            storage.list(KEY, 0, Long.MAX_VALUE).stream().mapToLong(StoredRange::sizeInBytes).sum())
        .isBetween(250L, 1000L);
  }
}
