package io.recordcache.benchmarks.compaction;

import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import io.recordcache.benchmarks.workload.Events;
import org.junit.jupiter.api.Test;

class KeyStateTest {
  @Test
  void aRebuildFailsUntilItHasEveryUpdateAndDelete() {
    KeyState written = new KeyState();
    KeyState rebuilt = new KeyState();
    written.put(Events.key(7), new byte[] {2});
    rebuilt.put(Events.key(7), new byte[] {1});
    rebuilt.put(Events.key(5000), new byte[0]);

    assertThatIllegalStateException()
        .isThrownBy(() -> written.check(rebuilt))
        .withMessageEndingWith(" 7");
    rebuilt.put(Events.key(7), new byte[] {2});
    assertThatIllegalStateException()
        .isThrownBy(() -> written.check(rebuilt))
        .withMessageEndingWith(" 5000");
    rebuilt.put(Events.key(5000), null);
    written.check(rebuilt);
  }
}
