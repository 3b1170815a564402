package io.recordcache.internal.wire;

import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.util.Properties;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.requests.FetchResponse;

/**
 * The parts of a fetch response whose signatures differ between versions of kafka-clients: the
 * record classes changed package in 4.3, and a factory replaced the constructor in 4.1.
 */
public final class ClientCompat {
  private static final MethodHandle GET_RECORDS;
  private static final MethodHandle SET_RECORDS;
  private static final MethodHandle BUFFER;
  private static final MethodHandle WRAP;
  private static final MethodHandle RESPONSE;

  static {
    MethodHandles.Lookup lookup = MethodHandles.publicLookup();
    Class<?> partition = FetchResponseData.PartitionData.class;
    try {
      Method records = partition.getMethod("records");
      Class<?> base = records.getReturnType();
      Class<?> memory =
          Class.forName(base.getPackageName() + ".MemoryRecords", true, base.getClassLoader());
      GET_RECORDS = lookup.unreflect(records);
      SET_RECORDS = lookup.unreflect(partition.getMethod("setRecords", base));
      BUFFER = lookup.unreflect(memory.getMethod("buffer"));
      WRAP = lookup.unreflect(memory.getMethod("readableRecords", ByteBuffer.class));
      RESPONSE = responseFactory(lookup);
    } catch (ReflectiveOperationException e) {
      throw unsupported(e);
    }
  }

  private ClientCompat() {}

  private static MethodHandle responseFactory(MethodHandles.Lookup lookup)
      throws ReflectiveOperationException {
    try {
      return lookup.unreflect(FetchResponse.class.getMethod("of", FetchResponseData.class));
    } catch (NoSuchMethodException before41) {
      return lookup.unreflectConstructor(
          FetchResponse.class.getConstructor(FetchResponseData.class));
    }
  }

  /** Fails now if this version of kafka-clients is not understood. */
  public static void check() {
    try {
      MethodHandles.lookup().ensureInitialized(ClientCompat.class);
    } catch (IllegalAccessException | LinkageError e) {
      throw unsupported(e);
    }
  }

  static ByteBuffer records(FetchResponseData.PartitionData partition) {
    try {
      Object records = GET_RECORDS.invoke(partition);
      return records == null ? ByteBuffer.allocate(0) : (ByteBuffer) BUFFER.invoke(records);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  static void setRecords(FetchResponseData.PartitionData partition, ByteBuffer records) {
    try {
      SET_RECORDS.invoke(partition, WRAP.invoke(records));
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  public static FetchResponse response(FetchResponseData data) {
    try {
      return (FetchResponse) RESPONSE.invoke(data);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  private static RuntimeException unchecked(Throwable failure) {
    if (failure instanceof Error error) {
      throw error;
    }
    return failure instanceof RuntimeException unchecked ? unchecked : new KafkaException(failure);
  }

  private static String clientVersion() {
    Properties build = new Properties();
    try (InputStream in =
        KafkaConsumer.class.getResourceAsStream("/kafka/kafka-version.properties")) {
      if (in != null) {
        build.load(in);
      }
    } catch (IOException e) {
      return "(unreadable version)";
    }
    return build.getProperty("version", "(unknown version)");
  }

  public static UnsupportedOperationException unsupported(Throwable cause) {
    return new UnsupportedOperationException(
        "recordcache does not understand this consumer of kafka-clients "
            + clientVersion()
            + "; it supports 3.9.1 to 4.4.0",
        cause);
  }
}
