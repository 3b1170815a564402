package io.recordcache.pipeline.internal.rounds;

import java.util.Arrays;

/**
 * Chooses a key's virtual partition. The hash differs from Kafka's murmur2 because the keys of one
 * partition agree in that modulo the partition count, and would crowd into a few virtual ones.
 */
final class VirtualPartitioner {
  private static final ClassValue<Boolean> HASHES_CONTENT =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          try {
            return type.isArray() || type.getMethod("hashCode").getDeclaringClass() != Object.class;
          } catch (NoSuchMethodException e) {
            throw new AssertionError("every class has hashCode", e);
          }
        }
      };

  private VirtualPartitioner() {}

  /** False if two copies of this key would get different hashes. */
  static boolean hashesContent(Object key) {
    return HASHES_CONTENT.get(key.getClass());
  }

  static int bucket(Object key, int buckets) {
    long hash;
    if (key instanceof byte[] bytes) {
      hash = fnv1a(bytes);
    } else if (key.getClass().isArray()) {
      hash = Arrays.deepHashCode(new Object[] {key});
    } else {
      hash = key.hashCode();
    }
    // SplitMix64's finalizer, so that keys with a pattern spread like any others.
    hash = (hash ^ (hash >>> 30)) * 0xbf58476d1ce4e5b9L;
    hash = (hash ^ (hash >>> 27)) * 0x94d049bb133111ebL;
    return Math.floorMod(hash ^ (hash >>> 31), buckets);
  }

  private static long fnv1a(byte[] bytes) {
    long hash = 0xcbf29ce484222325L;
    for (byte b : bytes) {
      hash = (hash ^ (b & 0xff)) * 0x100000001b3L;
    }
    return hash;
  }
}
