package io.recordcache.cli.internal.output;

import java.io.IOException;
import java.io.OutputStream;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Writes records to standard output. */
public interface RecordFormat {
  void write(ConsumerRecord<byte[], byte[]> record, OutputStream out) throws IOException;
}
