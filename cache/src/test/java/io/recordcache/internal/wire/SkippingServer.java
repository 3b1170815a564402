package io.recordcache.internal.wire;

import io.recordcache.storage.internal.BatchHeader;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.requests.ResponseHeader;

/**
 * Makes one real broker answer as Redpanda's source says that it does: some offsets hold batches of
 * the server's own, which fetches leave out even at the log's end; {@code delete.retention.ms} is
 * -1; and nothing can be cached. It serves topics of any number of partitions, which all skip the
 * same offsets.
 */
public final class SkippingServer implements AutoCloseable {
  /** Why the cache is bypassed. */
  public enum Lacks {
    TOPIC_IDS,
    ANSWERS_TO_PROBES
  }

  /** How a fetch of records that exist may be answered with none. */
  public enum Excuse {
    THROTTLED,
    /** Only after a long wait, as when tiered storage is slow. */
    OUT_OF_TIME,
    /** At once. It is not made for the log's last offset, which a server has at hand. */
    NONE
  }

  private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
  private final Set<Long> skipped = ConcurrentHashMap.newKeySet();
  private final AtomicLong recordBytes = new AtomicLong();
  private final AtomicInteger toWithhold = new AtomicInteger();
  private final int brokerPort;
  private final Lacks lacks;
  private volatile Excuse excuse = Excuse.NONE;
  private volatile long deleteRetentionMs = -1;

  public SkippingServer(String brokerAddress, Lacks lacks) throws IOException {
    this.lacks = lacks;
    brokerPort = Integer.parseInt(brokerAddress.substring(brokerAddress.lastIndexOf(':') + 1));
    inBackground(
        () -> {
          while (true) {
            Socket client = listener.accept();
            inBackground(() -> serve(client));
          }
        });
  }

  public Map<String, Object> clientConfig() {
    return Map.of("bootstrap.servers", "127.0.0.1:" + listener.getLocalPort());
  }

  /** Leaves the batch that begins at this offset out of all fetches. */
  public void skip(long offset) {
    skipped.add(offset);
  }

  /** Answers the next fetches that find records without any. */
  public void withhold(int fetches, Excuse excuse) {
    this.excuse = excuse;
    toWithhold.set(fetches);
  }

  public boolean isWithholding() {
    return toWithhold.get() > 0;
  }

  public void reportDeleteRetention(long ms) {
    deleteRetentionMs = ms;
  }

  /** The record bytes that clients have been sent. */
  public long recordBytes() {
    return recordBytes.get();
  }

  private void serve(Socket client) throws IOException, InterruptedException {
    sockets.add(client);
    try (client;
        Socket broker = new Socket(InetAddress.getLoopbackAddress(), brokerPort)) {
      client.setTcpNoDelay(true);
      broker.setTcpNoDelay(true);
      while (true) {
        ByteBuffer request = read(client);
        write(broker, request);
        RequestHeader header = RequestHeader.parse(request);
        ApiMessage body = AbstractResponse.parseResponse(read(broker), header).data();
        if (body instanceof FetchResponseData fetched) {
          FetchRequestData asked = new FetchRequestData();
          asked.read(new ByteBufferAccessor(request), header.apiVersion());
          rewrite(fetched, asked);
        } else {
          rewrite(body);
        }
        ResponseHeader reply = header.toResponseHeader();
        write(
            client,
            RequestUtils.serialize(reply.data(), reply.headerVersion(), body, header.apiVersion()));
      }
    } finally {
      sockets.remove(client);
    }
  }

  private void rewrite(ApiMessage body) {
    if (body instanceof MetadataResponseData metadata) {
      metadata.brokers().forEach(broker -> broker.setPort(listener.getLocalPort()));
    } else if (body instanceof ApiVersionsResponseData versions && lacks == Lacks.TOPIC_IDS) {
      versions.apiKeys().find(ApiKeys.FETCH.id).setMaxVersion((short) 11);
    } else if (body instanceof DescribeConfigsResponseData configs) {
      configs.results().stream()
          .flatMap(result -> result.configs().stream())
          .filter(config -> config.name().equals("delete.retention.ms"))
          .forEach(config -> config.setValue(Long.toString(deleteRetentionMs)));
    }
  }

  private void rewrite(FetchResponseData response, FetchRequestData request)
      throws InterruptedException {
    for (FetchResponseData.FetchableTopicResponse topic : response.responses()) {
      for (FetchResponseData.PartitionData partition : topic.partitions()) {
        if (partition.divergingEpoch().epoch() >= 0) {
          partition
              .setDivergingEpoch(new FetchResponseData.EpochEndOffset())
              .setErrorCode(Errors.OFFSET_OUT_OF_RANGE.code());
        }
        byte[] all = bytes(ClientCompat.records(partition));
        ByteBuffer kept = withoutSkipped(all);
        boolean atHand =
            excuse == Excuse.NONE
                && all.length > 0
                && BatchHeader.nextOffset(all, 0) == partition.highWatermark();
        if (kept.hasRemaining() && !atHand && toWithhold.getAndUpdate(n -> n > 0 ? n - 1 : 0) > 0) {
          kept.limit(0);
          response.setThrottleTimeMs(excuse == Excuse.THROTTLED ? 1 : 0);
          Thread.sleep(excuse == Excuse.OUT_OF_TIME ? Math.min(request.maxWaitMs(), 1200) : 0);
        }
        recordBytes.addAndGet(kept.remaining());
        ClientCompat.setRecords(partition, kept);
      }
    }
  }

  private ByteBuffer withoutSkipped(byte[] batches) {
    ByteBuffer kept = ByteBuffer.allocate(batches.length);
    int at = 0;
    while (at + BatchHeader.SIZE <= batches.length
        && at + BatchHeader.sizeInBytes(batches, at) <= batches.length) {
      if (!skipped.contains(BatchHeader.baseOffset(batches, at))) {
        kept.put(batches, at, BatchHeader.sizeInBytes(batches, at));
      }
      at += BatchHeader.sizeInBytes(batches, at);
    }
    return kept.flip();
  }

  private static byte[] bytes(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.duplicate().get(bytes);
    return bytes;
  }

  private static ByteBuffer read(Socket socket) throws IOException {
    DataInputStream in = new DataInputStream(socket.getInputStream());
    byte[] frame = new byte[in.readInt()];
    in.readFully(frame);
    return ByteBuffer.wrap(frame);
  }

  private static void write(Socket socket, ByteBuffer frame) throws IOException {
    DataOutputStream out = new DataOutputStream(socket.getOutputStream());
    out.writeInt(frame.remaining());
    out.write(bytes(frame));
  }

  private interface Work {
    void run() throws IOException, InterruptedException;
  }

  private static void inBackground(Work work) {
    Runnable untilClosed =
        () -> {
          try {
            work.run();
          } catch (IOException | InterruptedException e) {
            // One side has closed its socket.
          }
        };
    Thread thread = new Thread(untilClosed, "skipping-server");
    thread.setDaemon(true);
    thread.start();
  }

  @Override
  public void close() throws IOException {
    listener.close();
    for (Socket socket : sockets) {
      socket.close();
    }
  }
}
