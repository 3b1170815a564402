package io.recordcache.simulation;

import io.recordcache.AbortedTransaction;
import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import io.recordcache.testkit.Broker;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.FetchMetadata;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.requests.MetadataResponse;
import org.apache.kafka.common.requests.RequestHeader;

/** Asks a real broker with nothing of the cache between, and reports its answers unchanged. */
final class RawClient implements AutoCloseable {
  private static final int TIMEOUT_MS = 120_000;

  private final Broker broker;
  private Socket socket;

  RawClient(Broker broker) {
    this.broker = broker;
  }

  Route route(TopicPartition partition) {
    MetadataRequest request =
        new MetadataRequest.Builder(List.of(partition.topic()), false).build();
    var topic = ((MetadataResponse) ask(request)).topicMetadata().iterator().next();
    Uuid id = topic.topicId();
    UUID topicId = new UUID(id.getMostSignificantBits(), id.getLeastSignificantBits());
    return new Route(
        new PartitionKey("real", partition.topic(), topicId, 0),
        broker.id(),
        topic.partitionMetadata().get(0).leaderEpoch.orElseThrow(),
        1);
  }

  /** A response for each part. The parts must be of different topics. */
  List<Response> fetch(Fetch fetch) {
    Map<TopicPartition, FetchRequest.PartitionData> parts = new LinkedHashMap<>();
    for (Fetch.Part part : fetch.parts()) {
      parts.put(
          part.route().topicPartition(),
          new FetchRequest.PartitionData(
              topicId(part),
              part.offset(),
              -1,
              part.maxBytes(),
              Optional.of(part.route().leaderEpoch()),
              Optional.of(part.probedEpoch()).filter(epoch -> epoch >= 0)));
    }
    FetchRequest request =
        FetchRequest.Builder.forConsumer(ApiKeys.FETCH.latestVersion(false), 0, 0, parts)
            .isolationLevel(
                fetch.readCommitted()
                    ? IsolationLevel.READ_COMMITTED
                    : IsolationLevel.READ_UNCOMMITTED)
            .setMaxBytes(fetch.maxBytes())
            .metadata(FetchMetadata.LEGACY)
            .build();
    Map<Uuid, Response> responses = new LinkedHashMap<>();
    for (var topic : ((FetchResponse) ask(request)).data().responses()) {
      responses.put(topic.topicId(), response(topic.partitions().get(0)));
    }
    return fetch.parts().stream().map(part -> responses.get(topicId(part))).toList();
  }

  private static Uuid topicId(Fetch.Part part) {
    UUID id = part.route().key().topicId();
    return new Uuid(id.getMostSignificantBits(), id.getLeastSignificantBits());
  }

  private static Response response(FetchResponseData.PartitionData data) {
    var diverging = data.divergingEpoch();
    return new Response(
        Errors.forCode(data.errorCode()),
        new Watermarks(data.logStartOffset(), data.lastStableOffset(), data.highWatermark()),
        ((MemoryRecords) FetchResponse.recordsOrFail(data)).buffer(),
        Optional.ofNullable(data.abortedTransactions()).orElse(List.of()).stream()
            .map(entry -> new AbortedTransaction(entry.producerId(), entry.firstOffset()))
            .toList(),
        diverging.epoch() < 0 ? null : new EpochEnd(diverging.epoch(), diverging.endOffset()));
  }

  private AbstractResponse ask(AbstractRequest request) {
    RequestHeader header = new RequestHeader(request.apiKey(), request.version(), "model", 0);
    ByteBuffer body = request.serializeWithHeader(header);
    try {
      if (socket == null) {
        URI address = URI.create("kafka://" + broker.address());
        socket = new Socket(address.getHost(), address.getPort());
        socket.setSoTimeout(TIMEOUT_MS);
      }
      ByteBuffer frame = ByteBuffer.allocate(4 + body.remaining()).putInt(body.remaining());
      socket.getOutputStream().write(frame.put(body).array());
      DataInputStream in = new DataInputStream(socket.getInputStream());
      return AbstractResponse.parseResponse(ByteBuffer.wrap(in.readNBytes(in.readInt())), header);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The next request connects again. */
  @Override
  public void close() {
    try (Socket open = socket) {
      if (open != null) {
        socket = null;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
