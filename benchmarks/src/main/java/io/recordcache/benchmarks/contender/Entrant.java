package io.recordcache.benchmarks.contender;

import java.io.Closeable;
import java.io.IOException;
import java.util.Objects;
import java.util.function.Supplier;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** A {@link Contender} that is ready to be timed. */
public interface Entrant extends Closeable {
  /** Does one operation, and returns its result so that the JIT must make it. */
  Object run();

  /** Fails if the last turn was not what it claims to be. */
  default void endTurn() {}

  /** Prepares an operation, untimed. Only the benchmarks of misses and of stores call it. */
  default void beforeRun() throws IOException {}

  /** Checks an operation and cleans up, likewise. */
  default void afterRun() throws IOException {}

  @Override
  default void close() throws IOException {}

  /** Makes an entrant. */
  interface Opener {
    Entrant open() throws IOException;
  }

  /** One that opens another before each operation and closes it afterwards, both untimed. */
  static Entrant anewForEachRun(Opener opener) {
    return new Entrant() {
      private @Nullable Entrant opened;

      @Override
      public void beforeRun() throws IOException {
        opened = opener.open();
      }

      @Override
      public Object run() {
        return Objects.requireNonNull(opened).run();
      }

      @Override
      public void afterRun() throws IOException {
        Objects.requireNonNull(opened).close();
      }
    };
  }

  /** One that has nothing to prepare or to check, and closes what it holds in this order. */
  static Entrant of(Supplier<Object> operation, Closeable... held) {
    return new Entrant() {
      @Override
      public Object run() {
        return operation.get();
      }

      @Override
      public void close() throws IOException {
        Utils.closeAll(held);
      }
    };
  }
}
