package io.recordcache.proxy.internal.connection;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.ssl.SslHandler;
import io.recordcache.RecordCache;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.proxy.internal.brokers.AddressRewriter;
import io.recordcache.proxy.internal.frame.FrameSink;
import io.recordcache.proxy.internal.limits.BufferBudget;
import io.recordcache.proxy.internal.limits.Incident;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.PushTelemetryRequestData;
import org.apache.kafka.common.message.SaslHandshakeRequestData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.message.ShareAcknowledgeRequestData;
import org.apache.kafka.common.message.ShareAcknowledgeResponseData;
import org.apache.kafka.common.message.ShareFetchRequestData;
import org.apache.kafka.common.message.ShareFetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.requests.ApiVersionsRequest;
import org.apache.kafka.common.requests.RequestHeader;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ClientConnectionTest {
  private static final List<RawTaggedField> TWO_TAGS =
      List.of(new RawTaggedField(8, new byte[0]), new RawTaggedField(9, new byte[0]));

  private final FetchService.Built<RecordCache> built =
      FetchService.build(RecordCache.builder(Map.of()).jmx(false));
  private final RecordCache cache = built.cache();
  private Wiring wiring = new Wiring(built.service(), true);

  @AfterEach
  void nothingIsLeft() {
    try (cache) {
      wiring.close();
    }
  }

  private static byte[] heartbeat(int correlationId) {
    return Wiring.request(correlationId, new HeartbeatRequestData(), 4);
  }

  private static byte[] heartbeatAnswer(int correlationId) {
    return Wiring.response(correlationId, new HeartbeatResponseData(), 4);
  }

  private static byte[] largeRequest(int bytes) {
    return Wiring.request(
        1, new PushTelemetryRequestData().setMetrics(ByteBuffer.allocate(bytes)), 0);
  }

  private static byte[] fetch() {
    FetchRequestData.FetchTopic topic =
        new FetchRequestData.FetchTopic()
            .setTopic("t")
            .setPartitions(List.of(new FetchRequestData.FetchPartition()));
    return Wiring.request(9, new FetchRequestData().setTopics(List.of(topic)), 11);
  }

  @Test
  void aFramePassesThroughBeforeItIsWhole() {
    byte[] request = largeRequest(300_000);

    wiring.arrive(wiring.client, Arrays.copyOf(request, 100));
    assertThat(wiring.written(wiring.broker)).isEqualTo(Arrays.copyOf(request, 100));
    wiring.arrive(wiring.client, Arrays.copyOfRange(request, 100, request.length));

    assertThat(wiring.written(wiring.broker)).hasSize(request.length - 100);
  }

  @Test
  void aSideThatDoesNotReadStopsTheOtherFromBeingRead() {
    wiring.setWritable(wiring.broker, false);
    wiring.arrive(wiring.client, largeRequest(100_000));
    assertThat(wiring.client.config().isAutoRead()).isFalse();
    wiring.setWritable(wiring.broker, true);
    assertThat(wiring.client.config().isAutoRead()).isTrue();

    byte[] response = Wiring.sized(ByteBuffer.allocate(100_000).putInt(0, 1));
    wiring.setWritable(wiring.client, false);
    wiring.arrive(wiring.broker, response);
    assertThat(wiring.broker.config().isAutoRead()).isFalse();
    assertThat(wiring.written(wiring.client)).isEmpty();
    wiring.setWritable(wiring.client, true);

    assertThat(wiring.written(wiring.client)).isEqualTo(response);
    assertThat(wiring.broker.config().isAutoRead()).isTrue();
  }

  @Test
  void onlySoManyRequestsAreInFlight() {
    for (int n = 0; n < ClientConnection.MAX_IN_FLIGHT + 5; n++) {
      wiring.arrive(wiring.client, heartbeat(n));
    }
    assertThat(wiring.written(wiring.broker))
        .hasSize(ClientConnection.MAX_IN_FLIGHT * heartbeat(0).length);

    wiring.arrive(wiring.broker, heartbeatAnswer(0));

    assertThat(wiring.written(wiring.broker)).isEqualTo(heartbeat(ClientConnection.MAX_IN_FLIGHT));
  }

  @Test
  void aClientThatFallsSilentInsideAFrameIsClosedAndAnIdleOneIsNot() {
    wiring.pass(60);
    wiring.arrive(wiring.client, Arrays.copyOf(largeRequest(1000), 100));
    for (int drip = 0; drip < 10; drip++) {
      wiring.pass(9);
      wiring.arrive(wiring.client, new byte[1]);
    }
    assertThat(wiring.client.isActive()).isTrue();

    wiring.pass(15);

    assertThat(wiring.client.isActive()).isFalse();
    assertThat(wiring.count(Incident.BAD_INPUT)).isOne();
  }

  @Test
  void aClientThatDoesNotReadIsClosedOnlyWhileOthersAreShortOfMemory() {
    byte[] response = largeResponse();
    wiring.arrive(wiring.client, describeCluster());
    wiring.arrive(wiring.broker, Arrays.copyOf(response, 100));
    wiring.setWritable(wiring.client, false);
    wiring.arrive(wiring.broker, Arrays.copyOfRange(response, 100, response.length));
    wiring.pass(600);
    assertThat(wiring.client.isActive()).isTrue();

    try (BufferBudget.Charge others = wiring.limits.buffers().open()) {
      others.set(wiring.limits.buffers().limitBytes() / 2);
      wiring.pass(15);
    }

    assertThat(wiring.client.isActive()).isFalse();
    assertThat(wiring.count(Incident.SLOW_CLIENT)).isOne();
  }

  @Test
  void aLackOfDirectMemoryEndsTheConnectionAndIsNoFaultOfTheProxy() {
    wiring.client.pipeline().fireExceptionCaught(new OutOfMemoryError("Cannot reserve"));

    assertThat(wiring.client.isActive()).isFalse();
    assertThat(wiring.count(Incident.NO_BUFFER)).isOne();
  }

  @Test
  void aUsualResponseIsOneWrite() {
    wiring.arrive(wiring.client, describeCluster());
    wiring.arrive(wiring.broker, largeResponse());

    assertThat(wiring.client.outboundMessages()).hasSize(1);
  }

  /** A response of 300 kB, which the proxy holds whole. */
  private static byte[] largeResponse() {
    DescribeClusterResponseData large = new DescribeClusterResponseData();
    large.unknownTaggedFields().add(new RawTaggedField(9, new byte[300_000]));
    return Wiring.response(1, large, 0);
  }

  private static byte[] describeCluster() {
    return Wiring.request(1, new DescribeClusterRequestData(), 0);
  }

  @Test
  void aResponseWithTagsOutOfOrderIsBlamedOnTheBroker() {
    DescribeClusterResponseData response = new DescribeClusterResponseData();
    response.unknownTaggedFields().addAll(TWO_TAGS);
    wiring.arrive(wiring.client, describeCluster());
    wiring.arrive(wiring.broker, withLastTagOutOfOrder(Wiring.response(1, response, 0)));

    assertThat(wiring.count(Incident.BROKER_FAILED)).isOne();
  }

  @Test
  void aFetchWithTagsOutOfOrderIsBadInput() {
    FetchRequestData request = new FetchRequestData();
    request.unknownTaggedFields().addAll(TWO_TAGS);

    wiring.arrive(wiring.client, withLastTagOutOfOrder(Wiring.request(1, request, 12)));

    assertThat(wiring.count(Incident.BAD_INPUT)).isOne();
  }

  private static byte[] withLastTagOutOfOrder(byte[] frame) {
    frame[frame.length - 2] = 7;
    return frame;
  }

  @Test
  void recordsThatFillTheBuffersLeaveHalfOfThemForFramesThatMustBeHeld() {
    BufferBudget buffers = wiring.limits.buffers();
    try (BufferBudget.Charge records = buffers.open();
        BufferBudget.Charge first = buffers.open();
        BufferBudget.Charge second = buffers.open()) {
      records.set(buffers.limitBytes());

      assertThat(first.trySet(buffers.limitBytes() / 2)).isTrue();
      assertThat(second.trySet(100_000)).isFalse();
      assertThat(first.trySet(100_000)).isTrue();
      assertThat(second.trySet(100_000)).isTrue();
    }
  }

  @Test
  void closingAClientThatIsBehindDoesNotWaitForTheGoodbyeOfTls() throws Exception {
    SSLEngine engine = SSLContext.getDefault().createSSLEngine();
    engine.setUseClientMode(true);
    EmbeddedChannel client = new EmbeddedChannel(fullSocket(), new SslHandler(engine));

    Closing.atOnce(client);

    assertThat(client.isActive()).isFalse();
  }

  @Test
  void aClientThatLeavesOnlyALittleUnreadIsClosedLikeAnyOther() {
    wiring.client.pipeline().addFirst(fullSocket());
    wiring.arrive(wiring.client, describeCluster());
    wiring.arrive(wiring.broker, Wiring.response(1, new DescribeClusterResponseData(), 0));
    assertThat(wiring.client.isWritable()).isTrue();

    try (BufferBudget.Charge others = wiring.limits.buffers().open()) {
      others.set(wiring.limits.buffers().limitBytes() / 2);
      wiring.pass(15);
    }

    assertThat(wiring.count(Incident.SLOW_CLIENT)).isOne();
  }

  private static ChannelHandler fullSocket() {
    return new ChannelOutboundHandlerAdapter() {
      @Override
      public void flush(ChannelHandlerContext context) {}
    };
  }

  /** The smaller one would fit as it is, but not once it is decoded. */
  @ParameterizedTest
  @ValueSource(ints = {8 << 20, 1 << 30})
  void aResponseThatMustBeHeldAndHasNoRoomEndsTheConnection(int size) {
    wiring.arrive(wiring.client, describeCluster());
    wiring.arrive(wiring.broker, ByteBuffer.allocate(8).putInt(size).putInt(1).array());

    assertThat(wiring.client.isActive()).isFalse();
    assertThat(wiring.count(Incident.NO_BUFFER)).isOne();
  }

  @ParameterizedTest
  @CsvSource({"1000, true", "60000, false"})
  void aFetchsPartitionsAreChargedWhileItIsOpen(int partitions, boolean fits) {
    FetchRequestData.FetchTopic topic = new FetchRequestData.FetchTopic().setTopic("t");
    for (int n = 0; n < partitions; n++) {
      topic.partitions().add(new FetchRequestData.FetchPartition().setPartition(n));
    }

    wiring.arrive(
        wiring.client, Wiring.request(9, new FetchRequestData().setTopics(List.of(topic)), 4));

    assertThat(wiring.client.isActive()).isEqualTo(fits);
    assertThat(wiring.count(Incident.NO_BUFFER)).isEqualTo(fits ? 0 : 1);
    assertThat(wiring.limits.buffers().usedBytes()).isEqualTo(fits ? partitions * 1024L : 0);
  }

  @Test
  void aResponseOutOfTurnReachesNoClient() {
    wiring.arrive(wiring.client, heartbeat(1));

    wiring.arrive(wiring.broker, heartbeatAnswer(2));

    assertThat(wiring.written(wiring.client)).isEmpty();
    assertThat(wiring.count(Incident.BROKER_FAILED)).isOne();
  }

  @Test
  void aDrainAnswersWhatWasTakenAndTakesNoMore() {
    wiring.arrive(wiring.client, heartbeat(1));
    wiring.connection.drain();
    wiring.arrive(wiring.client, heartbeat(2));
    assertThat(wiring.written(wiring.broker)).isEqualTo(heartbeat(1));
    assertThat(wiring.client.isActive()).isTrue();

    wiring.arrive(wiring.broker, heartbeatAnswer(1));

    assertThat(wiring.written(wiring.client)).isEqualTo(heartbeatAnswer(1));
    assertThat(wiring.client.isActive()).isFalse();
  }

  @Test
  void noVersionIsOfferedThatWouldHaveToBeReadAndCannotBe() {
    ApiVersionsResponseData future = new ApiVersionsResponseData();
    for (int key : List.of(0, 1, 2, 3, 10, 17, 18, 60, 78, 79, 9999)) {
      future
          .apiKeys()
          .add(
              new ApiVersionsResponseData.ApiVersion()
                  .setApiKey((short) key)
                  .setMaxVersion((short) 30));
    }

    ApiVersionsResponseData offered = wiring.exchange(new ApiVersionsRequestData(), 3, future);

    assertThat(offered.apiKeys())
        .hasSize(10)
        .allSatisfy(
            range -> {
              ApiKeys api = ApiKeys.forId(range.apiKey());
              assertThat(range.minVersion()).isZero();
              assertThat(range.maxVersion())
                  .isEqualTo(api == ApiKeys.LIST_OFFSETS ? 30 : api.latestVersion());
            });
  }

  @ParameterizedTest
  @ValueSource(shorts = {30, Short.MAX_VALUE})
  void aNewerApiVersionsIsRefusedAsABrokerRefusesIt(short version) {
    byte[] request = Wiring.request(3, new ApiVersionsRequestData(), 3);
    ByteBuffer.wrap(request).putShort(6, version);

    wiring.arrive(wiring.client, request);

    ByteBuffer response = ByteBuffer.wrap(wiring.written(wiring.client)).position(8);
    ApiVersionsResponseData refusal =
        new ApiVersionsResponseData(new ByteBufferAccessor(response), (short) 0);
    assertThat(refusal.errorCode()).isEqualTo(Errors.UNSUPPORTED_VERSION.code());
    assertThat(refusal.apiKeys().find(ApiKeys.API_VERSIONS.id).maxVersion())
        .isEqualTo(ApiKeys.API_VERSIONS.latestVersion());
    assertThat(wiring.written(wiring.broker)).isEmpty();
  }

  @Test
  void shareResponsesKeepTheirRecordsAndNameTheProxy() {
    MemoryRecords records =
        MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(new byte[300_000]));
    ShareFetchResponseData fetched = new ShareFetchResponseData();
    fetched
        .responses()
        .add(
            new ShareFetchResponseData.ShareFetchableTopicResponse()
                .setPartitions(
                    List.of(new ShareFetchResponseData.PartitionData().setRecords(records))));
    fetched
        .nodeEndpoints()
        .add(
            new ShareFetchResponseData.NodeEndpoint()
                .setNodeId(2)
                .setHost("kafka-2")
                .setPort(9092));
    ShareAcknowledgeResponseData acknowledged = new ShareAcknowledgeResponseData();
    acknowledged
        .nodeEndpoints()
        .add(
            new ShareAcknowledgeResponseData.NodeEndpoint()
                .setNodeId(2)
                .setHost("kafka-2")
                .setPort(9092));

    ShareFetchResponseData gotFetched = wiring.exchange(new ShareFetchRequestData(), 1, fetched);
    ShareAcknowledgeResponseData gotAcknowledged =
        wiring.exchange(new ShareAcknowledgeRequestData(), 1, acknowledged);

    fetched.nodeEndpoints().find(2).setHost("proxy").setPort(1003);
    acknowledged.nodeEndpoints().find(2).setHost("proxy").setPort(1003);
    assertThat(gotFetched).isEqualTo(fetched);
    assertThat(gotAcknowledged).isEqualTo(acknowledged);
  }

  @Test
  void aBrokerWithoutAPortIsLeftOutRatherThanNamed() {
    MetadataResponseData metadata = new MetadataResponseData();
    for (int id : List.of(1, Wiring.UNLUCKY_BROKER)) {
      metadata
          .brokers()
          .add(
              new MetadataResponseData.MetadataResponseBroker()
                  .setNodeId(id)
                  .setHost("kafka")
                  .setPort(1));
    }
    FindCoordinatorResponseData coordinator =
        new FindCoordinatorResponseData().setNodeId(Wiring.UNLUCKY_BROKER).setHost("kafka");

    assertThat(wiring.exchange(new MetadataRequestData(), 12, metadata).brokers())
        .singleElement()
        .matches(broker -> broker.host().equals("proxy") && broker.port() == 1002);
    assertThat(wiring.exchange(new FindCoordinatorRequestData(), 2, coordinator))
        .matches(answer -> answer.errorCode() == Errors.COORDINATOR_NOT_AVAILABLE.code())
        .matches(answer -> answer.host().isEmpty());
    assertThat(wiring.count(Incident.PORT_UNAVAILABLE)).isEqualTo(2);
  }

  /** If a new kafka-clients adds such a response, this fails until it is rewritten or listed. */
  @Test
  void everyResponseWithAHostIsRewrittenOrNamesNoBroker() {
    List<ApiKeys> unrewritten =
        ApiKeys.clientApis().stream()
            .filter(
                api ->
                    Stream.of(api.messageType.newResponse().getClass().getClasses())
                        .flatMap(type -> Stream.of(type.getMethods()))
                        .anyMatch(method -> method.getName().equals("port")))
            .filter(api -> !AddressRewriter.namesBrokers(api, api.latestVersion()))
            .toList();

    assertThat(unrewritten)
        .containsExactlyInAnyOrder(
            ApiKeys.DESCRIBE_QUORUM,
            ApiKeys.STREAMS_GROUP_HEARTBEAT,
            ApiKeys.STREAMS_GROUP_DESCRIBE);
  }

  @Test
  void beforeALoginAFetchIsTheBrokersToRefuse() {
    wiring.close();
    wiring = new Wiring(built.service(), false);

    wiring.arrive(wiring.client, fetch());

    assertThat(wiring.written(wiring.broker)).isEqualTo(fetch());
  }

  @Test
  void aRefusedOldHandshakeOpensNoWayForBareFrames() {
    SaslHandshakeResponseData refused =
        new SaslHandshakeResponseData().setErrorCode(Errors.ILLEGAL_SASL_STATE.code());
    wiring.exchange(new SaslHandshakeRequestData().setMechanism("PLAIN"), 0, refused);

    wiring.arrive(wiring.client, Wiring.sized(ByteBuffer.wrap("\0user\0password".getBytes(UTF_8))));

    assertThat(wiring.written(wiring.broker)).isEmpty();
    assertThat(wiring.count(Incident.BAD_INPUT)).isOne();
  }

  @Test
  void ownRequestsWaitForTheEndOfALoginAndOfAClientsFrame() {
    EmbeddedChannel channel = new EmbeddedChannel();
    BrokerConnection broker =
        new BrokerConnection(
            new Dialer.Dialed(channel, Wiring.BROKER),
            wiring.limits.largeResponses().open(() -> {}),
            new BrokerConnection.Owner() {});
    broker.start();
    broker.setInsideLogin(true);
    CompletableFuture<?> own = broker.send(new ApiVersionsRequest.Builder());
    channel.runPendingTasks();
    broker.forward().accept(Unpooled.wrappedBuffer(new byte[] {1}), true);
    assertThat(broker.isMoving()).isFalse();

    broker.setInsideLogin(false);
    FrameSink frame = broker.forward();
    frame.accept(Unpooled.wrappedBuffer(new byte[] {2}), false);
    assertThat(wiring.written(channel)).containsExactly(1, 2);
    frame.accept(Unpooled.wrappedBuffer(new byte[] {3}), true);
    assertThat(wiring.written(channel)).startsWith(3).hasSizeGreaterThan(10);

    channel.finishAndReleaseAll();
    assertThat(own).isCompletedExceptionally();
  }

  @Test
  void aBrokerWithoutTopicIdsGetsTheClientsOwnFetch() {
    ApiVersionsResponseData old = new ApiVersionsResponseData();
    for (ApiKeys api : List.of(ApiKeys.FETCH, ApiKeys.METADATA)) {
      old.apiKeys()
          .add(
              new ApiVersionsResponseData.ApiVersion().setApiKey(api.id).setMaxVersion((short) 11));
    }
    wiring.exchange(new ApiVersionsRequestData(), 0, old);
    FetchResponseData answer = new FetchResponseData();
    answer
        .responses()
        .add(
            new FetchResponseData.FetchableTopicResponse()
                .setTopic("t")
                .setPartitions(
                    List.of(
                        new FetchResponseData.PartitionData()
                            .setHighWatermark(5)
                            .setRecords(MemoryRecords.EMPTY))));

    wiring.arrive(wiring.client, fetch());
    RequestHeader relayed =
        RequestHeader.parse(ByteBuffer.wrap(wiring.written(wiring.broker)).position(4));
    wiring.arrive(wiring.broker, Wiring.response(relayed.correlationId(), answer, 11));

    assertThat(relayed.clientId()).isEqualTo("test");
    assertThat(wiring.written(wiring.client)).isEqualTo(Wiring.response(9, answer, 11));
  }
}
