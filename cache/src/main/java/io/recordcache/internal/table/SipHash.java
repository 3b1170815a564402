package io.recordcache.internal.table;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * SipHash-1-3 with its 128-bit output cut to 96 bits. The secret is random, so whoever writes to a
 * topic cannot choose keys that collide, and chance gives a billion keys less than one collision in
 * 10^11 indexes.
 */
record SipHash(long secret0, long secret1) {
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private static final int ROUNDS_FOR_A_RESULT = 3;

  /** Sets an entry's hash to that of the first {@code length} bytes. */
  void hash(byte[] key, int length, Entry into) {
    long v0 = secret0 ^ 0x736f6d6570736575L;
    long v1 = secret1 ^ 0x646f72616e646f6dL ^ 0xee;
    long v2 = secret0 ^ 0x6c7967656e657261L;
    long v3 = secret1 ^ 0x7465646279746573L;
    // One loop over all rounds, since Java cannot return four words from a method for a round.
    int words = length / Long.BYTES + 1;
    for (int round = 0; round < words + 2 * ROUNDS_FOR_A_RESULT; round++) {
      long word = 0;
      if (round < words - 1) {
        word = (long) LONGS.get(key, round * Long.BYTES);
      } else if (round == words - 1) {
        word = lastWord(key, length);
      } else if (round == words) {
        v2 ^= 0xee;
      } else if (round == words + ROUNDS_FOR_A_RESULT) {
        into.hash = v0 ^ v1 ^ v2 ^ v3;
        v1 ^= 0xdd;
      }
      v3 ^= word;
      v0 += v1;
      v1 = Long.rotateLeft(v1, 13) ^ v0;
      v0 = Long.rotateLeft(v0, 32);
      v2 += v3;
      v3 = Long.rotateLeft(v3, 16) ^ v2;
      v0 += v3;
      v3 = Long.rotateLeft(v3, 21) ^ v0;
      v2 += v1;
      v1 = Long.rotateLeft(v1, 17) ^ v2;
      v2 = Long.rotateLeft(v2, 32);
      v0 ^= word;
    }
    into.hashTail = (int) (v0 ^ v1 ^ v2 ^ v3);
  }

  /** The bytes that fill no word, under the length's low byte. */
  private static long lastWord(byte[] key, int length) {
    int left = length % Long.BYTES;
    long word = 0;
    if (left > 0 && length > Long.BYTES) {
      word = (long) LONGS.get(key, length - Long.BYTES) >>> (Long.SIZE - Byte.SIZE * left);
    } else {
      for (int i = 0; i < left; i++) {
        word |= (key[i] & 0xffL) << (Byte.SIZE * i);
      }
    }
    return word | (long) length << 56;
  }

  @Override
  public String toString() {
    return "SipHash";
  }
}
