package io.recordcache.storage.internal.disk;

import java.security.SecureRandom;

/** Random names that must not repeat, across processes either. */
final class Salts {
  private static final SecureRandom RANDOM = new SecureRandom();

  private Salts() {}

  static long next() {
    return RANDOM.nextLong();
  }
}
