package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;

/** A blocking connection that sends exactly what a test tells it to. */
final class RawClient implements AutoCloseable {
  final Socket socket;
  private final Deque<RequestHeader> unanswered = new ArrayDeque<>();
  private int correlationId;

  /** Connects to a port of 127.0.0.1. */
  RawClient(int port) {
    this(new Socket(), port);
  }

  /** The same with a socket that is not connected yet, such as one for TLS. */
  RawClient(Socket socket, int port) {
    this.socket = socket;
    try {
      socket.setReceiveBufferSize(64 << 10);
      socket.setSoTimeout((int) Reading.LIMIT.toMillis());
      socket.setTcpNoDelay(true);
      socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static RawClient to(String address) {
    return new RawClient(Utils.getPort(address));
  }

  /** A sessionless fetch that does not wait, which names its topic in every version. */
  static FetchRequestData fetch(TopicPartition partition, Uuid topicId, long offset) {
    FetchRequestData request = new FetchRequestData().setMaxBytes(50 << 20).setMinBytes(1);
    add(request, partition, topicId, offset);
    return request;
  }

  static FetchRequestData.FetchPartition add(
      FetchRequestData request, TopicPartition partition, Uuid topicId, long offset) {
    FetchRequestData.FetchPartition wanted =
        new FetchRequestData.FetchPartition()
            .setPartition(partition.partition())
            .setFetchOffset(offset)
            .setPartitionMaxBytes(1 << 20);
    request
        .topics()
        .add(
            new FetchRequestData.FetchTopic()
                .setTopic(partition.topic())
                .setTopicId(topicId)
                .setPartitions(new ArrayList<>(List.of(wanted))));
    return wanted;
  }

  static List<FetchResponseData.PartitionData> partitions(FetchResponseData response) {
    return response.responses().stream().flatMap(topic -> topic.partitions().stream()).toList();
  }

  /** The answer to a fetch of one partition. */
  FetchResponseData.PartitionData fetchOne(FetchRequestData request, int version) {
    List<FetchResponseData.PartitionData> all = partitions(ask(request, version));
    assertThat(all).hasSize(1);
    return all.get(0);
  }

  FetchResponseData ask(FetchRequestData request, int version) {
    send(request, version);
    return receive(FetchResponseData.class);
  }

  void send(ApiMessage request, int version) {
    write(frame(request, version));
  }

  /** A request's bytes, for which a response is expected from now on. */
  byte[] frame(ApiMessage request, int version) {
    RequestHeader header =
        new RequestHeader(ApiKeys.forId(request.apiKey()), (short) version, "raw", correlationId++);
    if (!(request instanceof ProduceRequestData produce && produce.acks() == 0)) {
      unanswered.add(header);
    }
    return sized(
        Utils.toArray(
            RequestUtils.serialize(
                header.data(), header.headerVersion(), request, (short) version)));
  }

  static byte[] sized(byte[] content) {
    return ByteBuffer.allocate(4 + content.length).putInt(content.length).put(content).array();
  }

  void write(byte[] bytes) {
    try {
      socket.getOutputStream().write(bytes);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The next response, which must answer the oldest open request. */
  <T> T receive(Class<T> type) {
    return type.cast(
        AbstractResponse.parseResponse(ByteBuffer.wrap(readFrame()), unanswered.remove()).data());
  }

  byte[] readFrame() {
    try {
      DataInputStream in = new DataInputStream(socket.getInputStream());
      byte[] frame = new byte[in.readInt()];
      in.readFully(frame);
      return frame;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Waits for the other side to close, and returns what it sent until then. */
  byte[] readUntilClosed() {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try {
      socket.getInputStream().transferTo(bytes);
    } catch (SocketException reset) {
      return bytes.toByteArray();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  @Override
  public void close() {
    Utils.closeQuietly(socket, "socket");
  }
}
