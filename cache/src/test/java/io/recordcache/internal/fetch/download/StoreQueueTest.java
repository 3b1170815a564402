package io.recordcache.internal.fetch.download;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoreQueueTest {
  private final StoreQueue queue = new StoreQueue();
  private final List<String> done = new ArrayList<>();

  @Test
  void storesKeepTheirOrderWhenTheirTasksDoNotAndOneFails() {
    Runnable first =
        queue.add(
            () -> {
              throw new IllegalStateException();
            },
            () -> done.add("ended first"));
    Runnable second = queue.add(() -> done.add("wrote second"), () -> done.add("ended second"));

    assertThatIllegalStateException().isThrownBy(second::run);
    first.run();

    assertThat(done).containsExactly("ended first", "wrote second", "ended second");
  }
}
