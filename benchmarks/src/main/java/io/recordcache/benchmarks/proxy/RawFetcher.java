package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.workload.Dataset;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.WritableByteChannel;
import java.util.List;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;

/**
 * Fetches {@link Dataset#LZ4} as librdkafka 2.0 does, in version 11 and 1 MiB at a time, but
 * decodes no record. So it leaves the cores to the servers, and a thousand fit in one JVM. It fails
 * on any error and on any gap in the offsets. Not thread-safe.
 */
final class RawFetcher implements AutoCloseable {
  static final int FETCH_BYTES = 1 << 20;

  private static final short VERSION = 11;

  private final ReadableByteChannel in;
  private final WritableByteChannel out;

  private ByteBuffer buffer = ByteBuffer.allocateDirect(4096);

  private int correlationId;
  private int partitionMaxBytes = FETCH_BYTES;
  private long position;

  RawFetcher(String leader) throws IOException {
    InetAddress host = InetAddress.getByName(Utils.getHost(leader));
    SocketChannel channel = SocketChannel.open(new InetSocketAddress(host, Utils.getPort(leader)));
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    in = channel;
    out = channel;
  }

  /** One over a connected socket, such as one for TLS, which it then owns. */
  RawFetcher(Socket socket) throws IOException {
    socket.setTcpNoDelay(true);
    in = Channels.newChannel(socket.getInputStream());
    out = Channels.newChannel(socket.getOutputStream());
  }

  void limit(int bytes) {
    partitionMaxBytes = bytes;
  }

  /** Fetches from offset 0 to the end, and returns the bytes of the batches. */
  long replay() throws IOException {
    long bytes = 0;
    position = 0;
    while (position < Dataset.LZ4.records()) {
      bytes += fetch(0);
    }
    return bytes;
  }

  /** Moves past the whole batches of one response, and returns their bytes. */
  int fetch(int maxWaitMs) throws IOException {
    send(maxWaitMs);
    ByteBuffer frame = read(read(Integer.BYTES).getInt());
    if (frame.getInt() != correlationId) {
      throw new IOException("The response is to another request");
    }
    FetchResponseData response = new FetchResponseData(new ByteBufferAccessor(frame), VERSION);
    Errors.forCode(response.errorCode()).maybeThrow();

    int bytes = 0;
    for (FetchResponseData.FetchableTopicResponse topic : response.responses()) {
      FetchResponseData.PartitionData answer = topic.partitions().get(0);
      Errors.forCode(answer.errorCode()).maybeThrow();
      for (RecordBatch batch : FetchResponse.recordsOrFail(answer).batches()) {
        if (batch.baseOffset() > position || batch.lastOffset() < position) {
          throw new IOException("Expected offset " + position + " in " + batch);
        }
        position = batch.nextOffset();
        bytes += batch.sizeInBytes();
      }
    }
    return bytes;
  }

  private void send(int maxWaitMs) throws IOException {
    FetchRequestData.FetchPartition wanted =
        new FetchRequestData.FetchPartition()
            .setPartition(0)
            .setFetchOffset(position)
            .setPartitionMaxBytes(partitionMaxBytes);
    FetchRequestData.FetchTopic topic =
        new FetchRequestData.FetchTopic()
            .setTopic(Dataset.LZ4.topic())
            .setPartitions(List.of(wanted));
    FetchRequestData request =
        new FetchRequestData()
            .setMaxWaitMs(maxWaitMs)
            .setMinBytes(1)
            .setMaxBytes(50 * FETCH_BYTES)
            .setTopics(List.of(topic));
    RequestHeader header = new RequestHeader(ApiKeys.FETCH, VERSION, "benchmark", ++correlationId);
    ByteBuffer body =
        RequestUtils.serialize(header.data(), header.headerVersion(), request, VERSION);
    buffer.clear().putInt(body.remaining()).put(body).flip();
    while (buffer.hasRemaining()) {
      out.write(buffer);
    }
  }

  private ByteBuffer read(int bytes) throws IOException {
    if (bytes > buffer.capacity()) {
      buffer = ByteBuffer.allocateDirect(bytes + bytes / 8);
    }
    buffer.clear().limit(bytes);
    while (buffer.hasRemaining()) {
      if (in.read(buffer) < 0) {
        throw new EOFException("The server closed the connection");
      }
    }
    return buffer.flip();
  }

  @Override
  public void close() throws IOException {
    in.close();
  }
}
