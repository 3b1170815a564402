package io.recordcache.proxy.internal.connection;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.util.ResourceLeakDetector;
import io.recordcache.RecordCache;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.testkit.Seeds;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.apache.kafka.common.requests.ApiVersionsResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Random conversations, cut into random pieces and damaged from either side. {@link Wiring#close}
 * checks after each that nothing is held, and that the proxy blamed no fault of its own.
 */
class DamagedFramesTest {
  private static final int CONVERSATIONS = Boolean.getBoolean("recordcache.soak") ? 100_000 : 1500;
  private static final List<ApiKeys> READ =
      List.of(
          ApiKeys.FETCH,
          ApiKeys.FETCH,
          ApiKeys.PRODUCE,
          ApiKeys.METADATA,
          ApiKeys.FIND_COORDINATOR,
          ApiKeys.DESCRIBE_CLUSTER,
          ApiKeys.API_VERSIONS,
          ApiKeys.SHARE_FETCH,
          ApiKeys.SASL_HANDSHAKE,
          ApiKeys.SASL_AUTHENTICATE,
          ApiKeys.HEARTBEAT);

  private final Random random = new Random(Seeds.forTest(getClass()));
  private final FetchService.Built<RecordCache> built =
      FetchService.build(RecordCache.builder(Map.of()).jmx(false));
  private final RecordCache cache = built.cache();
  private final ResourceLeakDetector.Level level = ResourceLeakDetector.getLevel();

  @BeforeEach
  void detectEveryLeak() {
    ResourceLeakDetector.setLevel(ResourceLeakDetector.Level.PARANOID);
  }

  @AfterEach
  void stop() {
    ResourceLeakDetector.setLevel(level);
    cache.close();
  }

  @Test
  void soundFramesAreAllAnsweredInOrderHoweverTheyAreCut() {
    for (int n = 0; n < CONVERSATIONS / 5; n++) {
      try (Wiring wiring = new Wiring(built.service(), true)) {
        List<Integer> expected = new ArrayList<>();
        ByteArrayOutputStream requests = new ByteArrayOutputStream();
        for (int id = 0; id < 8; id++) {
          ApiKeys api = pick(READ);
          if (api != ApiKeys.SASL_HANDSHAKE) {
            ApiMessage request = request(api);
            requests.writeBytes(Wiring.request(id, request, pick(api.allVersions())));
            if (!(request instanceof ProduceRequestData produce && produce.acks() == 0)) {
              expected.add(id);
            }
          }
        }

        converse(wiring, requests.toByteArray(), false);

        assertThat(frames(ByteBuffer.wrap(wiring.written(wiring.client))))
            .extracting(ByteBuffer::getInt)
            .isEqualTo(expected);
        assertThat(wiring.client.isActive()).isTrue();
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"true, BAD_INPUT", "false, BROKER_FAILED"})
  void damageEndsAtMostTheConnectionAndIsReportedOnce(boolean fromClient, Incident usual) {
    long noticed = 0;
    for (int n = 0; n < CONVERSATIONS; n++) {
      try (Wiring wiring = new Wiring(built.service(), random.nextInt(4) > 0)) {
        ByteArrayOutputStream requests = new ByteArrayOutputStream();
        for (int id = 0; id < 3; id++) {
          ApiKeys api = pick(READ);
          byte[] frame = Wiring.request(id, request(api), pick(api.allVersions()));
          requests.writeBytes(fromClient && random.nextBoolean() ? damage(frame) : frame);
        }

        converse(wiring, requests.toByteArray(), !fromClient);
        wiring.pass(15);

        long closes =
            Stream.of(Incident.BAD_INPUT, Incident.BROKER_FAILED, Incident.NO_BUFFER)
                .mapToLong(wiring::count)
                .sum();
        assertThat(closes).isEqualTo(wiring.client.isActive() ? 0 : 1);
        noticed += wiring.count(usual);
      }
    }
    assertThat(noticed).isGreaterThan(CONVERSATIONS / 5);
  }

  /** Plays the broker until the proxy has nothing more to say. */
  private void converse(Wiring wiring, byte[] requests, boolean damageResponses) {
    arriveInPieces(wiring, wiring.client, requests);
    ByteBuffer upstream = ByteBuffer.allocate(1 << 16).flip();
    for (byte[] more = wiring.written(wiring.broker);
        more.length > 0;
        more = wiring.written(wiring.broker)) {
      upstream.compact().put(more).flip();
      for (ByteBuffer frame : frames(upstream)) {
        byte[] response = answer(frame);
        boolean damaged = damageResponses && response.length > 0 && random.nextBoolean();
        arriveInPieces(wiring, wiring.broker, damaged ? damage(response) : response);
      }
    }
  }

  private void arriveInPieces(Wiring wiring, EmbeddedChannel channel, byte[] bytes) {
    for (int at = 0, end; at < bytes.length; at = end) {
      end = Math.min(bytes.length, at + 1 + random.nextInt(pick(List.of(3, 30, 300))));
      wiring.arrive(channel, Arrays.copyOfRange(bytes, at, end));
    }
  }

  /** Takes the whole frames from the front of some bytes. */
  private static List<ByteBuffer> frames(ByteBuffer bytes) {
    List<ByteBuffer> frames = new ArrayList<>();
    while (bytes.remaining() >= 4 && bytes.getInt(bytes.position()) <= bytes.remaining() - 4) {
      int size = bytes.getInt();
      frames.add(bytes.slice(bytes.position(), size));
      bytes.position(bytes.position() + size);
    }
    return frames;
  }

  private ApiMessage request(ApiKeys api) {
    return switch (api) {
      case PRODUCE ->
          new ProduceRequestData()
              .setAcks((short) random.nextInt(-1, 2))
              .setTransactionalId(random.nextBoolean() ? null : "transaction");
      case FETCH -> {
        FetchRequestData fetch = new FetchRequestData().setSessionEpoch(random.nextInt(-1, 2));
        fetch
            .topics()
            .add(
                new FetchRequestData.FetchTopic()
                    .setTopic("t")
                    .setTopicId(Uuid.ONE_UUID)
                    .setPartitions(
                        List.of(
                            new FetchRequestData.FetchPartition().setPartitionMaxBytes(1 << 20))));
        yield fetch;
      }
      case METADATA -> new MetadataRequestData();
      default -> api.messageType.newRequest();
    };
  }

  /** A sound response to whatever has a sound header; otherwise none. */
  private static byte[] answer(ByteBuffer frame) {
    try {
      RequestHeader header = RequestHeader.parse(frame);
      ApiMessage response = header.apiKey().messageType.newResponse();
      if (header.apiKey() == ApiKeys.PRODUCE
          && new ProduceRequestData(new ByteBufferAccessor(frame), header.apiVersion()).acks()
              == 0) {
        return new byte[0];
      }
      if (response instanceof ApiVersionsResponseData versions) {
        ApiKeys.clientApis()
            .forEach(api -> versions.apiKeys().add(ApiVersionsResponse.toApiVersion(api)));
      } else if (response instanceof MetadataResponseData metadata) {
        metadata
            .brokers()
            .add(
                new MetadataResponseData.MetadataResponseBroker()
                    .setNodeId(1)
                    .setHost(Wiring.BROKER.host())
                    .setPort(Wiring.BROKER.port()));
      } else if (response instanceof FetchResponseData fetched) {
        MemoryRecords records =
            MemoryRecords.withRecords(Compression.NONE, new SimpleRecord(new byte[9]));
        fetched
            .responses()
            .add(
                new FetchResponseData.FetchableTopicResponse()
                    .setTopic("t")
                    .setTopicId(Uuid.ONE_UUID)
                    .setPartitions(
                        List.of(new FetchResponseData.PartitionData().setRecords(records))));
      }
      return Wiring.response(header.correlationId(), response, header.apiVersion());
    } catch (RuntimeException malformed) {
      return new byte[0];
    }
  }

  private byte[] damage(byte[] frame) {
    byte[] damaged = frame.clone();
    int at = random.nextInt(frame.length);
    switch (random.nextInt(5)) {
      case 0 -> damaged[at] = (byte) (damaged[at] ^ (1 << random.nextInt(8)));
      case 1 ->
          Arrays.fill(
              damaged,
              at,
              Math.min(frame.length, at + 4),
              (byte) (random.nextBoolean() ? 0x7f : 0xff));
      case 2 -> damaged = Arrays.copyOf(frame, at);
      case 3 -> damaged = Wiring.sized(ByteBuffer.wrap(frame, 4, random.nextInt(frame.length - 4)));
      default -> {
        byte[] noise = new byte[frame.length - at];
        random.nextBytes(noise);
        System.arraycopy(noise, 0, damaged, at, noise.length);
      }
    }
    return damaged;
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
