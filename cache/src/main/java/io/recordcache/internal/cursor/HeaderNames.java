package io.recordcache.internal.cursor;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;

/**
 * The bytes of a record's header names. Producers in other languages may send any, and a {@link
 * Header}, like a consumer's, has U+FFFD for those that are not UTF-8.
 */
public final class HeaderNames {
  /**
   * The record holds the names, since a subclass of Kafka's header would not equal a consumer's.
   */
  static final class WithNames extends ConsumerRecord<byte[], byte[]> {
    private final List<byte[]> names;

    WithNames(ConsumerRecord<byte[], byte[]> record, List<byte[]> names) {
      super(
          record.topic(),
          record.partition(),
          record.offset(),
          record.timestamp(),
          record.timestampType(),
          record.serializedKeySize(),
          record.serializedValueSize(),
          record.key(),
          record.value(),
          record.headers(),
          record.leaderEpoch());
      this.names = names;
    }
  }

  private HeaderNames() {}

  /** The names as they were written, in order, of a record as the cache gave it. */
  public static List<byte[]> of(ConsumerRecord<byte[], byte[]> record) {
    if (record instanceof WithNames kept) {
      return kept.names;
    }
    List<byte[]> names = new ArrayList<>();
    record.headers().forEach(header -> names.add(header.key().getBytes(UTF_8)));
    return names;
  }

  /** Whether the text of a name may not give its bytes back. */
  static boolean mayHaveLostBytes(Headers headers) {
    for (Header header : headers) {
      if (header.key().indexOf('\uFFFD') >= 0) {
        return true;
      }
    }
    return false;
  }
}
