package io.recordcache.proxy.internal.limits;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.proxy.internal.limits.LargeResponseBudget.Permit;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class LargeResponseBudgetTest {
  private final LargeResponseBudget largeResponses = new LargeResponseBudget(100);
  private final List<String> granted = new ArrayList<>();

  @Test
  void atTheLimitConnectionsTakeTurnsInTheOrderInWhichTheyAsked() {
    Permit first = open("first");
    Permit huge = open("huge");
    Permit small = open("small");
    assertThat(first.tryTake(60)).isTrue();
    assertThat(first.keepsOthersWaiting()).isFalse();

    assertThat(huge.tryTake(500)).isFalse();
    assertThat(small.tryTake(1)).isFalse();
    assertThat(huge.tryTake(500)).isFalse();
    assertThat(first.keepsOthersWaiting()).isTrue();
    assertThat(huge.keepsOthersWaiting()).isFalse();
    assertThat(largeResponses.waitingConnections()).isEqualTo(2);

    first.end("fetch");
    assertThat(granted).containsExactly("huge");
    assertThat(huge.tryTake(500)).isTrue();
    huge.end("fetch");
    assertThat(granted).containsExactly("huge", "small");
  }

  @Test
  void aDownloadsTurnLastsUntilItsResponseIsWrittenAndMayGrow() {
    Permit holder = open("holder");
    holder.begin("download");
    assertThat(holder.tryTake(60)).isTrue();
    assertThat(open("next").tryTake(60)).isFalse();

    holder.end("download");
    assertThat(holder.tryTake(200)).isTrue();
    assertThat(granted).isEmpty();

    holder.end("fetch");
    assertThat(granted).containsExactly("next");
    assertThat(open("the rest").tryTake(40)).isTrue();
  }

  @Test
  void ofThoseThatHoldALittleOnlyTheOldestMayGrowPastTheLimit() {
    Permit first = open("first");
    Permit second = open("second");
    Permit third = open("third");
    assertThat(List.of(first, second, third)).allMatch(permit -> permit.tryTake(1));

    assertThat(open("newcomer").tryTake(100)).isFalse();
    assertThat(third.tryTake(200)).isFalse();
    assertThat(second.tryTake(200)).isFalse();
    assertThat(second.tryTake(1)).as("what it holds").isTrue();
    assertThat(first.tryTake(200)).isTrue();

    first.end("fetch");
    assertThat(granted).containsExactly("second");
    assertThat(second.tryTake(200)).isTrue();
    second.end("fetch");
    third.end("fetch");
    assertThat(granted).containsExactly("second", "third", "newcomer");
  }

  @Test
  void aClosedConnectionLeavesTheLineAndTakesNothingMore() {
    Permit gone = open("gone");
    assertThat(open("holder").tryTake(60)).isTrue();
    assertThat(gone.tryTake(60)).isFalse();
    assertThat(open("behind it").tryTake(20)).isFalse();

    gone.close();

    assertThat(granted).containsExactly("behind it");
    assertThat(gone.tryTake(1)).isFalse();
    assertThat(open("the rest").tryTake(20)).isTrue();
  }

  private Permit open(String name) {
    Permit permit = largeResponses.open(() -> granted.add(name));
    permit.begin("fetch");
    return permit;
  }
}
