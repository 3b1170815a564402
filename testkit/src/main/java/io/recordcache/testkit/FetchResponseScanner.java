package io.recordcache.testkit;

import java.nio.ByteBuffer;

/**
 * Sums the record bytes of a Fetch response, version 4 or later. It does not use kafka-clients'
 * parser, which is internal and may be older than the client on the other side of the relay.
 */
final class FetchResponseScanner {
  private final ByteBuffer in;
  private final short version;
  private final boolean flexible;

  /** Takes what follows the response's correlation id. */
  FetchResponseScanner(ByteBuffer in, short version) {
    this.in = in;
    this.version = version;
    this.flexible = version >= 12;
  }

  long recordBytes() {
    long total = 0;
    skipTaggedFields();
    skip(version >= 7 ? 10 : 4); // throttle time; error code and session id
    for (int topics = length(); topics > 0; topics--) {
      if (version >= 13) {
        skip(16); // topic id
      } else {
        skip(flexible ? length() : in.getShort()); // topic name
      }
      for (int partitions = length(); partitions > 0; partitions--) {
        total += partitionRecordBytes();
      }
      skipTaggedFields();
    }
    skipTaggedFields();
    if (in.hasRemaining()) {
      throw new IllegalArgumentException(in.remaining() + " bytes left in Fetch v" + version);
    }
    return total;
  }

  private int partitionRecordBytes() {
    skip(version >= 5 ? 30 : 22); // index, error code, high watermark, last stable; log start
    for (int aborted = length(); aborted > 0; aborted--) {
      skip(16); // producer id, first offset
      skipTaggedFields();
    }
    skip(version >= 11 ? 4 : 0); // preferred read replica
    int records = length();
    skip(records);
    skipTaggedFields();
    return records;
  }

  /** The length of an array or of bytes, with null as 0. */
  private int length() {
    return Math.max(0, flexible ? unsignedVarint() - 1 : in.getInt());
  }

  private void skipTaggedFields() {
    for (int fields = flexible ? unsignedVarint() : 0; fields > 0; fields--) {
      unsignedVarint(); // tag
      skip(unsignedVarint());
    }
  }

  private int unsignedVarint() {
    int value = 0;
    for (int shift = 0; ; shift += 7) {
      byte next = in.get();
      value |= (next & 0x7f) << shift;
      if (next >= 0) {
        return value;
      }
    }
  }

  private void skip(int bytes) {
    in.position(in.position() + bytes);
  }
}
