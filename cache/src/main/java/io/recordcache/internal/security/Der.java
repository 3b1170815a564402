package io.recordcache.internal.security;

import java.io.ByteArrayOutputStream;
import java.math.BigInteger;
import java.util.Arrays;

/**
 * The little of ASN.1 DER that key files need: a cursor over elements, each a tag, a length and
 * that many bytes. Anything malformed is an {@link IllegalArgumentException}.
 */
final class Der {
  static final int INTEGER = 0x02;
  static final int OCTET_STRING = 0x04;
  static final int OID = 0x06;
  static final int SEQUENCE = 0x30;
  static final int CONTEXT_0 = 0xA0;

  private final byte[] bytes;
  private int position;

  Der(byte[] bytes) {
    this.bytes = bytes;
  }

  /** One element whose content is the parts, end to end. */
  static byte[] encode(int tag, byte[]... parts) {
    int length = Arrays.stream(parts).mapToInt(part -> part.length).sum();
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    out.write(tag);
    if (length < 0x80) {
      out.write(length);
    } else {
      int lengthBytes = Integer.BYTES - Integer.numberOfLeadingZeros(length) / Byte.SIZE;
      out.write(0x80 | lengthBytes);
      for (int i = lengthBytes - 1; i >= 0; i--) {
        out.write(length >>> (i * Byte.SIZE));
      }
    }
    Arrays.stream(parts).forEach(out::writeBytes);
    return out.toByteArray();
  }

  boolean isNext(int tag) {
    return position < bytes.length && (bytes[position] & 0xFF) == tag;
  }

  /** The content of the next element, which must have this tag. */
  byte[] read(int tag) {
    if (nextByte() != tag) {
      throw new IllegalArgumentException("unexpected DER element");
    }
    long length = nextByte();
    if (length >= 0x80) {
      long lengthBytes = length - 0x80;
      if (lengthBytes == 0 || lengthBytes > Integer.BYTES) {
        throw new IllegalArgumentException("bad DER length");
      }
      for (length = 0; lengthBytes > 0; lengthBytes--) {
        length = length << Byte.SIZE | nextByte();
      }
    }
    if (length > bytes.length - position) {
      throw new IllegalArgumentException("DER element is cut off");
    }
    int start = position;
    position += (int) length;
    return Arrays.copyOfRange(bytes, start, position);
  }

  /** A cursor over the elements of the next one. */
  Der enter(int tag) {
    return new Der(read(tag));
  }

  int readInt() {
    BigInteger value = new BigInteger(read(INTEGER));
    if (value.bitLength() >= Integer.SIZE) {
      throw new IllegalArgumentException("DER integer is too large");
    }
    return value.intValue();
  }

  /** An object identifier in dotted form. */
  String readOid() {
    StringBuilder dotted = new StringBuilder();
    long arc = 0;
    for (byte b : read(OID)) {
      arc = arc << 7 | (b & 0x7F);
      if (b >= 0) {
        if (dotted.isEmpty()) {
          // The first two arcs share one number.
          long first = Math.min(arc / 40, 2);
          dotted.append(first);
          arc -= first * 40;
        }
        dotted.append('.').append(arc);
        arc = 0;
      }
    }
    return dotted.toString();
  }

  private int nextByte() {
    if (position == bytes.length) {
      throw new IllegalArgumentException("DER element is cut off");
    }
    return bytes[position++] & 0xFF;
  }
}
