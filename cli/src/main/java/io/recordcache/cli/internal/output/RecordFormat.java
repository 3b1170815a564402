package io.recordcache.cli.internal.output;

import java.io.IOException;
import java.io.OutputStream;

/** Writes records to standard output. */
public interface RecordFormat {
  void write(Printable record, OutputStream out) throws IOException;
}
