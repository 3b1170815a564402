package io.recordcache.internal.failure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Test;

/** Failures that cross from another thread to the one that waits. */
public class FailuresTest {
  public static final class FixedCause extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public FixedCause(String message) {
      super(message, new IOException("fixed"));
    }
  }

  public static final class OwnWords extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public OwnWords(String name) {
      super("No such " + name);
    }
  }

  @Test
  void eachKeepsItsTypeMessageAndCauseAndInterruptsNobody() {
    List<RuntimeException> failures =
        List.of(
            new TimeoutException("late", new IOException("reset")),
            new InterruptException(new InterruptedException()),
            new FixedCause("failed"),
            new OwnWords("key"));
    assertThat(Thread.interrupted()).as("by making an InterruptException").isTrue();

    for (RuntimeException failure : failures) {
      Throwable thrown =
          catchThrowable(() -> Failures.await(CompletableFuture.failedFuture(failure)));

      assertThat(Thread.interrupted()).as("interrupted by %s", failure).isFalse();
      assertThat(thrown).isExactlyInstanceOf(failure.getClass()).hasMessage(failure.getMessage());
      assertThat(thrown.getCause()).isSameAs(failure.getCause());
    }
  }
}
