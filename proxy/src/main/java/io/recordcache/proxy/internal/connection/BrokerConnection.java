package io.recordcache.proxy.internal.connection;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.recordcache.internal.serve.ClientLink;
import io.recordcache.proxy.internal.brokers.HostPort;
import io.recordcache.proxy.internal.frame.FrameReader;
import io.recordcache.proxy.internal.frame.FrameSink;
import io.recordcache.proxy.internal.frame.RequestHead;
import io.recordcache.proxy.internal.frame.ScatteredRecords;
import io.recordcache.proxy.internal.limits.BufferBudget;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import io.recordcache.proxy.internal.limits.LargeResponseBudget.Permit;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;
import org.apache.kafka.clients.ClientResponse;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.errors.UnsupportedVersionException;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.requests.AbstractRequest;
import org.apache.kafka.common.requests.AbstractResponse;
import org.apache.kafka.common.requests.ApiVersionsRequest;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.RequestHeader;
import org.jspecify.annotations.Nullable;

/**
 * A connection to a broker, which carries one client's frames and the proxy's own requests under
 * that client's login. A broker answers in order, so a queue tells whose each response is.
 *
 * <p>The methods that {@link ClientLink} calls thread-safe are so; all else belongs to the event
 * loop.
 */
public final class BrokerConnection implements ClientLink, FrameReader.Receiver {
  /** Reached only if a broker stops answering while hits go on. */
  private static final int MAX_OWN_REQUESTS = 4096;

  /** Larger than any fetch that a broker serves by default, and smaller than a TLS record looks. */
  private static final int MAX_OWN_RESPONSE_BYTES = 256 << 20;

  /** What a response may have besides its records, before it counts as past its fetch's room. */
  private static final int SLACK_BYTES = 16 << 10;

  /** Whoever the connection works for. */
  public interface Owner {
    /** Where a frame goes that answers no request; null to wait. It throws if none is due. */
    default @Nullable FrameSink unsolicited(int size) {
      throw new IncidentException(Incident.BROKER_FAILED, "the broker answered no request");
    }

    /** The connection can take the client's frames again. */
    default void brokerWritable() {}

    /** The connection is of no more use. The failure is null if the broker merely closed it. */
    default void brokerGone(@Nullable Throwable failure) {}
  }

  /** Says where a response goes, or null to be asked again after {@link #resume}. */
  interface ResponseReceiver {
    @Nullable FrameSink open(int size, ByteBuffer start);
  }

  /**
   * A request that the broker has not begun to answer.
   *
   * @param request the client's, or null for one of the proxy's own
   * @param waitMs how long the broker was asked or is known to hold the response back
   */
  record Awaited(
      int correlationId, @Nullable RequestHead request, long waitMs, ResponseReceiver receiver) {}

  private final Channel channel;
  private final HostPort address;
  private final Owner owner;
  private final Permit permit;
  private final FrameReader reader;
  private final BrokerSilence silence;
  private final ClientIdentity client = new ClientIdentity();
  private final Deque<Awaited> awaited = new ArrayDeque<>();

  /** Own requests that wait for the end of a client's frame, or of its login. */
  private final Deque<Runnable> held = new ArrayDeque<>();

  /** Own requests, held or sent, oldest first. */
  private final Deque<CompletableFuture<?>> unanswered = new ArrayDeque<>();

  private @Nullable CompletableFuture<ApiVersionsResponseData> versions;
  private int lastThrottleMs;
  private boolean closed;
  private boolean insideClientFrame;
  private volatile boolean insideLogin;

  /** Its owner must {@link #resume} it when the permit is granted. */
  public BrokerConnection(Dialer.Dialed dialed, Permit permit, Owner owner) {
    this.permit = permit;
    this.channel = dialed.channel();
    this.address = dialed.address();
    this.owner = owner;
    reader = new FrameReader(channel, this);
    silence = new BrokerSilence(channel, address);
  }

  public void start() {
    channel.pipeline().addLast(reader);
    reader.resume();
  }

  /** Passes on a client's frame that gets no response, or one that has no header. */
  FrameSink forward() {
    insideClientFrame = true;
    return FrameSink.forwarding(
        channel,
        () -> {
          insideClientFrame = false;
          sendHeld();
        });
  }

  FrameSink forward(RequestHead request, ResponseReceiver response) {
    awaited.add(new Awaited(request.correlationId(), request, 0, response));
    return forward();
  }

  /** Says whether own requests must wait for a login. They go after the client's next frame. */
  void setInsideLogin(boolean inside) {
    insideLogin = inside;
  }

  /** Whom own requests are sent as. */
  ClientIdentity client() {
    return client;
  }

  @Override
  public String clientKind() {
    return client.kind();
  }

  @Override
  public long loginLeftMs() {
    return client.loginLeftMs();
  }

  @Override
  public long receivedBytes() {
    return reader.receivedBytes();
  }

  /** Saves asking, if the client has. */
  void learnVersions(ApiVersionsResponseData response) {
    if (versions == null) {
      versions = CompletableFuture.completedFuture(response);
    }
  }

  /** Whether the broker has said which versions it has, which it does before any login. */
  public boolean knowsVersions() {
    return versions != null && versions.isDone() && !versions.isCompletedExceptionally();
  }

  /**
   * Notices a silent broker. Call it every {@link ClientStallDetector#PERIOD_SECONDS}.
   *
   * @param clientIsRead false while the client's socket is not read, so that its end would not be
   * @return why the connection must end, or null
   */
  @Nullable IncidentException check(boolean clientIsRead) {
    Awaited oldest = awaited.peek();
    boolean insideResponse = reader.isHandingOnFrame();
    // A broker cannot answer a request whose end the client has not sent yet.
    boolean requestIsWhole = awaited.size() > 1 || !insideClientFrame || !clientIsRead;
    silence.check(reader.receivedBytes(), insideResponse || (oldest != null && requestIsWhole));
    return silence.overLimit(insideResponse ? null : oldest, clientIsRead);
  }

  /** As {@link BrokerSilence#explainLeaving}. */
  @Nullable IncidentException explainLeaving() {
    return silence.explainLeaving(awaited.peek());
  }

  void resume() {
    reader.resume();
  }

  /** The address that was dialed. */
  public HostPort address() {
    return address;
  }

  @Override
  public boolean isConnectedTo(String host, int port) {
    return address.equals(new HostPort(host, port));
  }

  @Override
  public Executor eventLoop() {
    return channel.eventLoop();
  }

  @Override
  public void setRecords(FetchResponseData.PartitionData partition, List<ByteBuffer> batches) {
    partition.setRecords(new ScatteredRecords(batches));
  }

  @Override
  public boolean isMoving() {
    return channel.isWritable() && channel.config().isAutoRead() && !insideLogin;
  }

  @Override
  public CompletableFuture<ClientResponse> send(AbstractRequest.Builder<?> request) {
    // Always as a task: the caller may hold a lock, or be inside this connection's reader.
    return CompletableFuture.completedFuture(request)
        .thenComposeAsync(unused -> versions(), channel.eventLoop())
        .thenCompose(offered -> exchange(request.build(usableVersion(request, offered))));
  }

  /** The broker's versions. It asks only once, as a broker that wants a login demands. */
  public CompletableFuture<ApiVersionsResponseData> versions() {
    if (versions == null) {
      versions =
          exchange(new ApiVersionsRequest.Builder().build((short) 0))
              .thenApply(response -> (ApiVersionsResponseData) response.responseBody().data());
    }
    return versions;
  }

  private static short usableVersion(
      AbstractRequest.Builder<?> request, ApiVersionsResponseData offered) {
    ApiVersionsResponseData.ApiVersion range = offered.apiKeys().find(request.apiKey().id);
    int version = range == null ? -1 : Math.min(range.maxVersion(), request.latestAllowedVersion());
    if (range == null || version < Math.max(range.minVersion(), request.oldestAllowedVersion())) {
      throw new UnsupportedVersionException("The broker lacks this version of " + request.apiKey());
    }
    return (short) version;
  }

  private CompletableFuture<ClientResponse> exchange(AbstractRequest request) {
    if (closed || unanswered.size() >= MAX_OWN_REQUESTS) {
      return CompletableFuture.failedFuture(lost());
    }
    CompletableFuture<ClientResponse> response = new CompletableFuture<>();
    unanswered.add(response);
    held.add(() -> write(request, response));
    sendHeld();
    return response;
  }

  private void sendHeld() {
    while (!insideClientFrame && !insideLogin && !held.isEmpty()) {
      held.remove().run();
    }
  }

  private void write(AbstractRequest request, CompletableFuture<ClientResponse> response) {
    // Not one that the client can guess: were the queue ever out of step, the answer to a request
    // of the client's choosing could otherwise be taken for this one's, and be cached.
    int correlationId = ThreadLocalRandom.current().nextInt(Integer.MAX_VALUE);
    RequestHeader header =
        new RequestHeader(request.apiKey(), request.version(), client.id(), correlationId);
    ByteBuffer bytes = request.serializeWithHeader(header);
    long waitMs = (request instanceof FetchRequest fetch ? fetch.maxWait() : 0L) + lastThrottleMs;
    awaited.add(
        new Awaited(
            correlationId,
            null,
            waitMs,
            (size, start) -> collect(size, request, header, response)));
    ByteBuf frame = channel.alloc().ioBuffer(FrameReader.SIZE_BYTES + bytes.remaining());
    frame.writeInt(bytes.remaining()).writeBytes(bytes);
    var unused = channel.writeAndFlush(frame, channel.voidPromise());
  }

  /** Null while a response that is larger than what was reserved has to stay in the socket. */
  private @Nullable FrameSink collect(
      int size,
      AbstractRequest request,
      RequestHeader header,
      CompletableFuture<ClientResponse> response) {
    if (size > MAX_OWN_RESPONSE_BYTES) {
      throw new IncidentException(
          Incident.BROKER_FAILED, "the broker sent a response of " + size + " bytes");
    }
    long unreservedBytes =
        request instanceof FetchRequest fetch
            ? (long) size
                - Math.max(fetch.maxBytes(), BufferBudget.MIN_ALLOWANCE_BYTES)
                - SLACK_BYTES
            : (long) size * BufferBudget.DECODED_SIZE_FACTOR - BufferBudget.MIN_ALLOWANCE_BYTES;
    if (unreservedBytes > permit.maxBytes()) {
      throw IncidentException.noBuffer(size);
    }
    permit.begin(response);
    if (!permit.tryTake(unreservedBytes)) {
      return null;
    }
    return FrameSink.collecting(
        size,
        frame -> {
          AbstractResponse body = parse(() -> AbstractResponse.parseResponse(frame, header));
          var unused = unanswered.remove();
          lastThrottleMs = body.throttleTimeMs();
          response.complete(
              new ClientResponse(header, null, address.host(), 0, 0, false, null, null, body));
          permit.end(response);
        });
  }

  /** Runs a parser of the broker's bytes, and blames the broker if it fails. */
  static <T> T parse(Supplier<T> parser) {
    try {
      return parser.get();
    } catch (RuntimeException e) {
      throw new IncidentException(Incident.BROKER_FAILED, "the broker sent a malformed response");
    }
  }

  @Override
  public @Nullable FrameSink open(int size, ByteBuffer start) {
    if (FrameSizes.looksLikeTls(size)) {
      throw new IncidentException(
          Incident.BROKER_FAILED, "the broker speaks TLS; give -X security.protocol=ssl");
    }
    if (FrameSizes.looksLikeHttp(size)) {
      throw new IncidentException(
          Incident.BROKER_FAILED, address + " speaks HTTP; give -b the port of a Kafka listener");
    }
    Awaited next = awaited.peek();
    if (next == null && size >= 0) {
      return owner.unsolicited(size);
    }
    if (size >= Integer.BYTES && start.remaining() < Integer.BYTES) {
      return null;
    }
    if (next == null
        || size < Integer.BYTES
        || start.getInt(start.position()) != next.correlationId) {
      throw new IncidentException(Incident.BROKER_FAILED, "the broker answered out of turn");
    }
    FrameSink sink = next.receiver.open(size, start);
    if (sink != null) {
      awaited.remove();
    }
    return sink;
  }

  @Override
  public void writable() {
    silence.reset();
    owner.brokerWritable();
  }

  @Override
  public void ended(boolean insideFrame) {
    owner.brokerGone(null);
    abandon();
  }

  @Override
  public void failed(Throwable failure) {
    owner.brokerGone(failure);
    close();
  }

  /** Fails the own requests, and closes once the client's frames have been written. */
  public void close() {
    reader.stop();
    abandon();
    Closing.afterFlush(channel);
  }

  private void abandon() {
    closed = true;
    held.clear();
    awaited.clear();
    List<CompletableFuture<?>> left = List.copyOf(unanswered);
    unanswered.clear();
    left.forEach(response -> response.completeExceptionally(lost()));
  }

  private NetworkException lost() {
    return new NetworkException("The connection to " + address + " is closed or stuck");
  }
}
