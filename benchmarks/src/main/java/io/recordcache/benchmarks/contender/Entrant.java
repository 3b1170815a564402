package io.recordcache.benchmarks.contender;

import java.io.Closeable;
import java.io.IOException;
import java.util.function.Supplier;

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

  /** One that has nothing to prepare or to check. */
  static Entrant of(Supplier<Object> operation, Closeable held) {
    return new Entrant() {
      @Override
      public Object run() {
        return operation.get();
      }

      @Override
      public void close() throws IOException {
        held.close();
      }
    };
  }
}
