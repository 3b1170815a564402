package io.recordcache.internal.wire;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.requests.ListOffsetsRequest;

/**
 * The parts of requests and responses whose signatures differ between versions of kafka-clients:
 * the record classes changed package in 4.3, a factory replaced a response's constructor in 4.1,
 * and that of ListOffsets lost an argument in 3.9.
 */
public final class ClientCompat {
  private static final MethodHandle GET_RECORDS;
  private static final MethodHandle SET_RECORDS;
  private static final MethodHandle BUFFER;
  private static final MethodHandle WRAP;
  private static final MethodHandle RESPONSE;
  private static final MethodHandle LIST_OFFSETS;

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
      LIST_OFFSETS = listOffsetsFactory(lookup);
    } catch (ReflectiveOperationException e) {
      throw ClientVersions.unsupported(e);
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

  private static MethodHandle listOffsetsFactory(MethodHandles.Lookup lookup)
      throws ReflectiveOperationException {
    Class<?> builder = ListOffsetsRequest.Builder.class;
    MethodType type = MethodType.methodType(builder, boolean.class, IsolationLevel.class);
    try {
      return lookup.findStatic(builder, "forConsumer", type);
    } catch (NoSuchMethodException before39) {
      return MethodHandles.insertArguments(
          lookup.findStatic(builder, "forConsumer", type.appendParameterTypes(boolean.class)),
          2,
          false);
    }
  }

  /** Fails now if this version of kafka-clients is not understood. */
  public static void check() {
    try {
      MethodHandles.lookup().ensureInitialized(ClientCompat.class);
    } catch (IllegalAccessException | LinkageError e) {
      throw ClientVersions.unsupported(e);
    }
  }

  /** A consumer's ListOffsets request, in a version that can search by time. */
  public static ListOffsetsRequest.Builder listOffsets(IsolationLevel isolation) {
    try {
      return (ListOffsetsRequest.Builder) LIST_OFFSETS.invoke(true, isolation);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  public static ByteBuffer records(FetchResponseData.PartitionData partition) {
    try {
      Object records = GET_RECORDS.invoke(partition);
      return records == null ? ByteBuffer.allocate(0) : (ByteBuffer) BUFFER.invoke(records);
    } catch (Throwable e) {
      throw unchecked(e);
    }
  }

  public static void setRecords(FetchResponseData.PartitionData partition, ByteBuffer records) {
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
}
