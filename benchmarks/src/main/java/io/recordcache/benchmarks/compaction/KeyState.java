package io.recordcache.benchmarks.compaction;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.benchmarks.workload.Events;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** A checksum of the latest value of each of {@link Events}' keys. Not thread-safe. */
final class KeyState {
  private static final int PREFIX_BYTES = Events.key(0).length - 1;

  /** By the key's number. 0 stands for no value. */
  private int[] checksums = new int[1024];

  void put(byte[] key, byte @Nullable [] value) {
    put(ByteBuffer.wrap(key), value == null ? null : ByteBuffer.wrap(value));
  }

  void put(ByteBuffer key, @Nullable ByteBuffer value) {
    int number = number(key);
    if (number >= checksums.length) {
      checksums = Arrays.copyOf(checksums, 2 * Integer.highestOneBit(number));
    }
    checksums[number] = checksum(value);
  }

  long liveKeys() {
    return Arrays.stream(checksums).filter(checksum -> checksum != 0).count();
  }

  /** Throws unless the key has this value, or with null has none. */
  void check(byte[] key, byte @Nullable [] value) {
    if (at(number(ByteBuffer.wrap(key)))
        != checksum(value == null ? null : ByteBuffer.wrap(value))) {
      throw new IllegalStateException("A reader is wrong about " + new String(key, UTF_8));
    }
  }

  /** Throws unless a reader has ended in this state. */
  void check(KeyState rebuilt) {
    for (int number = 0; number < Math.max(checksums.length, rebuilt.checksums.length); number++) {
      if (at(number) != rebuilt.at(number)) {
        throw new IllegalStateException("A rebuild is wrong about key number " + number);
      }
    }
  }

  private int at(int number) {
    return number < checksums.length ? checksums[number] : 0;
  }

  private static int number(ByteBuffer key) {
    int number = 0;
    for (int at = key.position() + PREFIX_BYTES; at < key.limit(); at++) {
      number = 10 * number + key.get(at) - '0';
    }
    return number;
  }

  private static int checksum(@Nullable ByteBuffer value) {
    if (value == null) {
      return 0;
    }
    CRC32C crc = new CRC32C();
    crc.update(value);
    return (int) crc.getValue() | 1;
  }
}
