package io.recordcache.internal.cursor;

import io.recordcache.RecordReader;
import java.util.Spliterator;
import java.util.Spliterators;
import java.util.function.Consumer;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Copies of a reader's remaining records. */
public final class Copies extends Spliterators.AbstractSpliterator<ConsumerRecord<byte[], byte[]>> {
  private final RecordReader reader;

  private Copies(RecordReader reader) {
    super(Long.MAX_VALUE, Spliterator.ORDERED | Spliterator.NONNULL);
    this.reader = reader;
  }

  /** See {@link RecordReader#stream}. */
  public static Stream<ConsumerRecord<byte[], byte[]>> of(RecordReader reader) {
    return StreamSupport.stream(new Copies(reader), false).onClose(reader::close);
  }

  @Override
  public boolean tryAdvance(Consumer<? super ConsumerRecord<byte[], byte[]>> action) {
    boolean found = reader.next();
    if (found) {
      action.accept(reader.copy());
    }
    return found;
  }
}
