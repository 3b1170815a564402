package io.recordcache;

import static io.recordcache.ReadQuery.Order.NEWEST_FIRST;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;

import java.time.Instant;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;

/** What a query's builder refuses. */
class ReadQueryBuilderTest {
  private static final TopicPartition FIRST = new TopicPartition("orders", 0);
  private static final TopicPartition SECOND = new TopicPartition("orders", 1);
  private static final Instant NOON = Instant.parse("2026-01-01T12:00:00Z");

  @Test
  void aContradictoryQueryIsRefusedWhenBuilt() {
    assertRefused(ReadQuery.builder(), "needs a topic or a partition");
    assertRefused(orders().follow().to(NOON), "follow() cannot go with to()");
    assertRefused(orders().to(FIRST, 5).follow(), "follow() cannot go with to()");
    assertRefused(orders().follow().order(NEWEST_FIRST), "follow() cannot go with NEWEST_FIRST");
    assertRefused(orders().fromEnd().order(NEWEST_FIRST), "fromEnd() cannot go with NEWEST_FIRST");
    assertRefused(orders().fromEnd().from(NOON), "fromEnd() cannot go with from(Instant)");
    assertRefused(orders().fromEnd(5).from(NOON), "fromEnd() cannot go with from(Instant)");
    assertRefused(orders().fromEnd().last(1), "fromEnd() cannot go with last()");
    assertRefused(orders().from(NOON.plusNanos(1)).to(NOON), "is after to(" + NOON + ")");
    assertRefused(orders().between(NOON, NOON).to(NOON), "between() cannot go with");
    assertRefused(orders().from(NOON).between(NOON, NOON), "between() cannot go with");
    assertRefused(orders().from(FIRST, 6).to(FIRST, 5), "[6, 5) in orders-0");
    assertRefused(ReadQuery.builder().partition(FIRST).from(SECOND, 0), "orders-1, which");
    assertRefused(ReadQuery.builder().topic("other").to(FIRST, 1), "orders-0, which");
  }

  @Test
  void aBadArgumentIsRefusedAtOnce() {
    assertThatIllegalArgumentException().isThrownBy(() -> orders().limit(-1));
    assertThatIllegalArgumentException().isThrownBy(() -> orders().last(-1));
    assertThatIllegalArgumentException().isThrownBy(() -> orders().fromEnd(-1));
    assertThatIllegalArgumentException().isThrownBy(() -> orders().from(FIRST, -1));
    assertThatIllegalArgumentException().isThrownBy(() -> orders().to(FIRST, -1));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> orders().partition(new TopicPartition("orders", -1)));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> orders().between(NOON.plusNanos(1), NOON));
    assertThatNullPointerException().isThrownBy(() -> orders().topic(null));
    assertThatNullPointerException().isThrownBy(() -> orders().key(null));
    assertThatNullPointerException().isThrownBy(() -> orders().order(null));
    assertThatNullPointerException().isThrownBy(() -> orders().from(null));
  }

  private static ReadQuery.Builder orders() {
    return ReadQuery.builder().topic("orders");
  }

  private static void assertRefused(ReadQuery.Builder query, String reason) {
    assertThatIllegalStateException().isThrownBy(query::build).withMessageContaining(reason);
  }
}
