package io.recordcache.proxy.internal.limits;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.proxy.internal.limits.Backlogs.Backlog;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class BacklogsTest {
  private final Backlogs backlogs = new Backlogs(100);
  private final List<String> dropped = new ArrayList<>();

  @Test
  void pastTheLimitThoseGoThatHaveBeenBehindForLongest() {
    Backlog caughtUp = behind("caught up", 30);
    Backlog grown = behind("grown", 20);
    behind("second", 30);
    caughtUp.set(0);
    caughtUp.set(30);
    grown.set(40);
    assertThat(dropped).isEmpty();

    behind("last", 60);

    assertThat(dropped).containsExactly("grown", "second");
  }

  @Test
  void oneThatIsLargerThanTheLimitStaysUntilAnotherFallsBehind() {
    Backlog large = behind("large", 500);
    assertThat(dropped).isEmpty();

    behind("small", 1);
    large.set(0);
    behind("fits", 99);
    assertThat(dropped).containsExactly("large");

    behind("one too many", 1);
    assertThat(dropped).containsExactly("large", "small");
  }

  private Backlog behind(String name, long bytes) {
    Backlog backlog = backlogs.open(() -> dropped.add(name));
    backlog.set(bytes);
    return backlog;
  }
}
