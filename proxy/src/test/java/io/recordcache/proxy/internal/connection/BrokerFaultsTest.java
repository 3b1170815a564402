package io.recordcache.proxy.internal.connection;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.recordcache.RecordCache;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.proxy.internal.limits.Incident;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.types.RawTaggedField;
import org.apache.kafka.common.requests.RequestHeader;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Brokers that say too much, or nothing. */
class BrokerFaultsTest {
  private final FetchService.Built<RecordCache> built =
      FetchService.build(RecordCache.builder(Map.of()).jmx(false));
  private final RecordCache cache = built.cache();
  private final Wiring wiring = new Wiring(built.service(), true);

  @AfterEach
  void nothingIsLeft() {
    try (cache) {
      wiring.close();
    }
  }

  private static MetadataResponseData metadata(int brokers, String host, int topics) {
    MetadataResponseData metadata = new MetadataResponseData();
    for (int id = 10; id < 10 + brokers; id++) {
      int port = host.equals("proxy") ? 1001 + id : 9092;
      metadata
          .brokers()
          .add(
              new MetadataResponseData.MetadataResponseBroker()
                  .setNodeId(id)
                  .setHost(host)
                  .setPort(port));
    }
    for (int n = 0; n < topics; n++) {
      metadata
          .topics()
          .add(new MetadataResponseData.MetadataResponseTopic().setName(n + "x".repeat(20_000)));
    }
    return metadata;
  }

  @Test
  void metadataThatIsLargerThanAllBuffersIsRewrittenWithoutBeingHeld() {
    byte[] response = Wiring.response(1, metadata(3, "a-broker", 2000), 12);
    assertThat((long) response.length).isGreaterThan(wiring.limits.buffers().limitBytes());
    wiring.arrive(wiring.client, Wiring.request(1, new MetadataRequestData(), 12));
    ByteArrayOutputStream received = new ByteArrayOutputStream();
    for (int at = 0; at < response.length; at += 60_000) {
      wiring.arrive(
          wiring.broker, Arrays.copyOfRange(response, at, Math.min(response.length, at + 60_000)));
      received.writeBytes(wiring.written(wiring.client));
      assertThat(wiring.limits.buffers().usedBytes()).isZero();
    }
    assertThat(received.toByteArray())
        .isEqualTo(Wiring.response(1, metadata(3, "proxy", 2000), 12));
  }

  /** The longer list of brokers is more than is read ahead, so its response is held whole. */
  @ParameterizedTest
  @ValueSource(ints = {0, 3, 300})
  void metadataIsRewrittenInEveryVersionWhereverItIsCut(int brokers) {
    for (short version : ApiKeys.METADATA.allVersions()) {
      wiring.arrive(wiring.client, Wiring.request(1, new MetadataRequestData(), version));
      byte[] response = Wiring.response(1, metadata(brokers, "h".repeat(250), 1), version);
      for (int at = 0, step = 1; at < response.length; at += step++) {
        wiring.arrive(
            wiring.broker, Arrays.copyOfRange(response, at, Math.min(response.length, at + step)));
      }
      assertThat(wiring.written(wiring.client))
          .isEqualTo(Wiring.response(1, metadata(brokers, "proxy", 1), version));
    }
  }

  @Test
  void aResponseToTheProxysOwnRequestIsRefusedIfItCouldNotBeDecoded() {
    int correlationId = ownRequest();
    wiring.arrive(
        wiring.broker, ByteBuffer.allocate(8).putInt(8 << 20).putInt(correlationId).array());
    assertThat(wiring.client.isActive()).isFalse();
    assertThat(wiring.count(Incident.NO_BUFFER)).isOne();
  }

  @Test
  void silenceAfterTheProxysOwnRequestEndsTheConnection() {
    ownRequest();
    wiring.pass(29);
    assertThat(wiring.client.isActive()).isTrue();
    wiring.pass(3);
    assertThat(wiring.client.isActive()).isFalse();
    assertThat(wiring.count(Incident.BROKER_FAILED)).isOne();
  }

  /** The proxy has stopped reading this producer, so it would never see that it was killed. */
  @ParameterizedTest
  @CsvSource({"-1, 1000, 30", "-1, 120000, 120", "0, 1000, 30"})
  void aProducerWhoseBrokerTakesNothingIsClosedAfterItsTimeout(
      short acks, int timeoutMs, int seconds) {
    wiring
        .broker
        .pipeline()
        .addFirst(
            new ChannelOutboundHandlerAdapter() {
              @Override
              public void flush(ChannelHandlerContext context) {}
            });
    ProduceRequestData produce = new ProduceRequestData().setAcks(acks).setTimeoutMs(timeoutMs);
    produce.unknownTaggedFields().add(new RawTaggedField(9, new byte[100_000]));
    wiring.arrive(wiring.client, Wiring.request(1, produce, 9));
    wiring.arrive(wiring.client, Wiring.request(2, produce, 9));
    assertThat(wiring.client.config().isAutoRead()).isFalse();
    wiring.pass(seconds - 1);
    assertThat(wiring.client.isActive()).isTrue();
    wiring.pass(3);
    assertThat(wiring.client.isActive()).isFalse();
    assertThat(wiring.count(Incident.BROKER_FAILED)).isOne();
    wiring.pass((int) Closing.LINGER_SECONDS + 1);
  }

  @ParameterizedTest
  @CsvSource({"HEARTBEAT, 1", "JOIN_GROUP, 0"})
  void aClientDecidesHowLongItWaitsAndASilenceThatMadeItLeaveIsReported(ApiKeys api, int reports) {
    wiring.arrive(wiring.client, Wiring.request(1, api.messageType.newRequest(), 4));
    wiring.pass(600);
    assertThat(wiring.client.isActive()).isTrue();
    var unused = wiring.client.close();
    wiring.settle();
    assertThat(wiring.count(Incident.BROKER_FAILED)).isEqualTo(reports);
  }

  /** Has the client fetch, and returns the correlation id of what the proxy then asks. */
  private int ownRequest() {
    FetchRequestData.FetchTopic topic =
        new FetchRequestData.FetchTopic()
            .setTopic("t")
            .setPartitions(List.of(new FetchRequestData.FetchPartition()));
    wiring.arrive(
        wiring.client, Wiring.request(9, new FetchRequestData().setTopics(List.of(topic)), 11));
    return RequestHeader.parse(ByteBuffer.wrap(wiring.written(wiring.broker)).position(4))
        .correlationId();
  }
}
