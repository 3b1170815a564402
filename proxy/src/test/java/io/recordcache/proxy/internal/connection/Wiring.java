package io.recordcache.proxy.internal.connection;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.proxy.internal.brokers.AddressPlan;
import io.recordcache.proxy.internal.brokers.AddressRewriter;
import io.recordcache.proxy.internal.brokers.BrokerDirectory;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.Limits;
import java.io.ByteArrayOutputStream;
import java.net.BindException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;

/** A client's connection between two embedded channels, with the test as client and as broker. */
final class Wiring implements AutoCloseable {
  static final HostPort BROKER = new HostPort("kafka-1", 9092);

  /** Its port is taken. */
  static final int UNLUCKY_BROKER = 5;

  /** Unpooled, so that a leak shows at once in its count, and under Netty's detector too. */
  private final UnpooledByteBufAllocator allocator = new UnpooledByteBufAllocator(false);

  final EmbeddedChannel client = new EmbeddedChannel();
  final EmbeddedChannel broker = new EmbeddedChannel();
  final Limits limits = Limits.of(10, new MemoryAccount(4 << 20));
  final ClientConnection connection;
  private final FetchService service;

  Wiring(FetchService service, boolean clusterIsOpen) {
    this.service = service;
    HostPort listen = new HostPort("proxy", 1000);
    BrokerDirectory.PortOpener ports =
        (port, id) -> {
          if (id == UNLUCKY_BROKER) {
            throw new BindException("Address already in use");
          }
          return () -> {};
        };
    BrokerDirectory directory =
        new BrokerDirectory(
            new AddressPlan(listen, listen, 0, Map.of(), false),
            ports,
            limits.incidents(),
            id -> {});
    ServerContext shared =
        new ServerContext(
            service,
            new AddressRewriter(directory),
            limits,
            new TrafficCounts(),
            new AtomicBoolean(clusterIsOpen));
    for (EmbeddedChannel channel : List.of(client, broker)) {
      channel.config().setAllocator(allocator);
      channel.freezeTime();
    }
    connection = new ClientConnection(client, new Dialer.Dialed(broker, BROKER), shared);
    connection.start();
  }

  static byte[] request(int correlationId, ApiMessage body, int version) {
    RequestHeader header =
        new RequestHeader(ApiKeys.forId(body.apiKey()), (short) version, "test", correlationId);
    return sized(
        RequestUtils.serialize(header.data(), header.headerVersion(), body, (short) version));
  }

  static byte[] response(int correlationId, ApiMessage body, int version) {
    return sized(
        RequestUtils.serialize(
            new ResponseHeaderData().setCorrelationId(correlationId),
            ApiKeys.forId(body.apiKey()).responseHeaderVersion((short) version),
            body,
            (short) version));
  }

  static byte[] sized(ByteBuffer content) {
    int size = content.remaining();
    return ByteBuffer.allocate(4 + size).putInt(size).put(content).array();
  }

  /** Lets bytes arrive on a channel, unless it is closed. */
  void arrive(EmbeddedChannel channel, byte[] bytes) {
    if (channel.isActive()) {
      channel.writeInbound(allocator.heapBuffer(bytes.length).writeBytes(bytes));
    }
    settle();
  }

  /** What has been written to a channel since the last call. */
  byte[] written(EmbeddedChannel channel) {
    ByteArrayOutputStream all = new ByteArrayOutputStream();
    for (ByteBuf next = channel.readOutbound(); next != null; next = channel.readOutbound()) {
      all.writeBytes(ByteBufUtil.getBytes(next));
      next.release();
    }
    return all.toByteArray();
  }

  /** Sends a request, and returns what the client gets for the broker's response. */
  <T extends ApiMessage> T exchange(ApiMessage request, int version, T response) {
    byte[] sent = request(7, request, version);
    arrive(client, sent);
    assertThat(written(broker)).isEqualTo(sent);
    arrive(broker, response(7, response, version));
    ByteBuffer frame = ByteBuffer.wrap(written(client));
    assertThat(frame.getInt()).isEqualTo(frame.remaining());
    RequestHeader header = RequestHeader.parse(ByteBuffer.wrap(sent).position(4));
    @SuppressWarnings("unchecked")
    T received = (T) AbstractResponse.parseResponse(frame, header).data();
    return received;
  }

  void setWritable(EmbeddedChannel channel, boolean writable) {
    channel.unsafe().outboundBuffer().setUserDefinedWritability(1, writable);
    settle();
  }

  void pass(int seconds) {
    for (int i = 0; i < seconds; i++) {
      client.advanceTimeBy(1, TimeUnit.SECONDS);
      broker.advanceTimeBy(1, TimeUnit.SECONDS);
      settle();
    }
  }

  void settle() {
    for (int i = 0; i < 4; i++) {
      client.runPendingTasks();
      broker.runPendingTasks();
    }
  }

  long count(Incident incident) {
    return limits.incidents().count(incident);
  }

  /** The client leaves, after which nothing may be held. */
  @Override
  public void close() {
    client.finishAndReleaseAll();
    settle();
    assertThat(broker.isActive()).as("the broker's channel outlives the client's").isFalse();
    broker.finishAndReleaseAll();
    assertThat(allocator.metric().usedHeapMemory() + allocator.metric().usedDirectMemory())
        .as("unreleased bytes")
        .isZero();
    assertThat(limits.buffers().usedBytes()).isZero();
    assertThat(service.sessionPartitions()).isZero();
    assertThat(count(Incident.INTERNAL_ERROR)).as("faults of the proxy's own").isZero();
  }
}
