package io.recordcache.benchmarks.contender;

import java.io.Closeable;

/** A {@link Contender} that is ready to be timed. */
public interface Entrant extends Closeable {
  /** Does one operation, and returns its result so that the JIT must make it. */
  Object run();

  /** Fails if the last turn was not what it claims to be. */
  default void endTurn() {}
}
