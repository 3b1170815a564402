package io.recordcache.proxy.internal.connection;

import io.netty.channel.Channel;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.stream.ChunkedWriteHandler;
import io.netty.util.NetUtil;
import io.recordcache.proxy.internal.brokers.AddressRewriter;
import io.recordcache.proxy.internal.fetch.ClientFetches;
import io.recordcache.proxy.internal.frame.FrameReader;
import io.recordcache.proxy.internal.frame.FrameSink;
import io.recordcache.proxy.internal.frame.OutgoingFrame;
import io.recordcache.proxy.internal.frame.RequestHead;
import io.recordcache.proxy.internal.limits.BufferBudget;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import io.recordcache.proxy.internal.limits.LargeResponseBudget.Permit;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.SaslAuthenticateResponseData;
import org.apache.kafka.common.message.SaslHandshakeResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.jspecify.annotations.Nullable;

/**
 * One client's connection. Requests pass through to the broker as they arrive, many at a time,
 * except fetches, which the cache serves.
 *
 * <p>A fetch starts when all earlier requests have been answered, and later ones wait until it has
 * been. That is what a broker does with every request, and it keeps responses in order without a
 * queue.
 */
public final class ClientConnection implements FrameReader.Receiver, BrokerConnection.Owner {
  /** Past this many unanswered requests, the rest stay in the socket. */
  static final int MAX_IN_FLIGHT = 128;

  /** A client that has not fetched for so many checks is idle. */
  private static final int IDLE_CHECKS = 30;

  private final Channel client;
  private final ServerContext shared;
  private final String peer;
  private final FrameReader reader;
  private final Permit permit;
  private final BrokerConnection broker;
  private final Login login;
  private final Responses responses;
  private final ClientStallDetector stalls;

  /** Made at the first fetch: most connections never send one. */
  private @Nullable ClientFetches fetches;

  private @Nullable Future<?> stallChecks;
  private @Nullable String clientId;
  private long checksSinceFetch;
  private int inFlight;
  private boolean answeringLocally;
  private boolean draining;
  private boolean closed;

  public ClientConnection(Channel client, Dialer.Dialed dialed, ServerContext shared) {
    this.client = client;
    this.shared = shared;
    peer = describe(client);
    reader = new FrameReader(client, this);
    stalls = new ClientStallDetector(client);
    permit =
        shared
            .limits()
            .largeResponses()
            .open(() -> client.eventLoop().execute(this::permitGranted));
    broker = new BrokerConnection(dialed, permit, this);
    login = new Login(shared.clusterIsOpen());
    responses = new Responses(client, shared, permit, this::answered);
  }

  /** How a client is named in the log. */
  public static String describe(Channel client) {
    return client.remoteAddress() instanceof InetSocketAddress remote
        ? NetUtil.toSocketAddressString(remote)
        : "a client";
  }

  /** Starts reading on both sides. */
  public void start() {
    client.pipeline().addLast(stalls, new ChunkedWriteHandler(), reader);
    long period = ClientStallDetector.PERIOD_SECONDS;
    stallChecks =
        client.eventLoop().scheduleWithFixedDelay(this::check, period, period, TimeUnit.SECONDS);
    broker.start();
    reader.resume();
  }

  /** Takes no more requests, and closes when those taken have been answered. */
  public void drain() {
    draining = true;
    closeIfDrained();
  }

  @Override
  public @Nullable FrameSink open(int size, ByteBuffer start) {
    if (answeringLocally || login.isHandshakePending() || draining) {
      return null;
    }
    if (login.seemsDone()) {
      FrameSizes.check(size, FrameSizes.MAX_BYTES, "for a request");
    } else {
      FrameSizes.check(size, FrameSizes.MAX_BYTES_BEFORE_LOGIN, "before a login");
    }
    FrameSink sink = null;
    if (login.usesBareTokens() && !RequestHead.startsRequest(start)) {
      boolean isToken = start.remaining() >= Math.min(size, RequestHead.KEY_AND_VERSION_BYTES);
      sink = isToken ? broker.forward() : null;
    } else {
      RequestHead request = RequestHead.parse(size, start);
      if (request != null && mayStart(request)) {
        sink = begin(request, size);
      }
    }
    if (sink != null) {
      shared.traffic().countReceived((long) FrameReader.SIZE_BYTES + size);
    }
    return sink;
  }

  private boolean mayStart(RequestHead request) {
    if (isAnsweredLocally(request)) {
      return inFlight == 0 && client.isWritable();
    }
    return inFlight < MAX_IN_FLIGHT || !request.expectsResponse();
  }

  private boolean isAnsweredLocally(RequestHead request) {
    // Before a login a fetch is the broker's to refuse, and nothing is spent on it here.
    return request.api() == ApiKeys.FETCH
        ? request.version() >= ApiKeys.FETCH.oldestVersion() && login.seemsDone()
        : request.api() == ApiKeys.API_VERSIONS
            && OfferedVersions.isTooNew(request.api(), request.version());
  }

  private FrameSink begin(RequestHead request, int size) {
    if (request.api() != ApiKeys.API_VERSIONS
        && OfferedVersions.isTooNew(request.api(), request.version())) {
      throw IncidentException.badInput(
          "it sent " + request.api().name + " in a version that was not offered");
    }
    shared.traffic().requests(request.api()).increment();
    login.requested(request);
    broker.setInsideLogin(login.isUnderWay());
    clientId = request.clientId();
    broker.client().identify(request);
    if (!request.expectsResponse()) {
      return broker.forward();
    }
    inFlight++;
    if (!isAnsweredLocally(request)) {
      if (request.api() == ApiKeys.FETCH && request.version() < ApiKeys.FETCH.oldestVersion()) {
        fetches().countOldFetch();
      }
      return broker.forward(request, (bytes, start) -> receive(request, bytes, start));
    }
    FrameSizes.check(size, FrameSizes.MAX_FETCH_BYTES, "for a fetch");
    answeringLocally = true;
    BufferBudget.Charge charge = responses.charge(size, size);
    return FrameSink.collecting(
        size,
        frame -> {
          if (request.api() == ApiKeys.FETCH) {
            fetch(request, frame, charge);
          } else {
            responses.write(OfferedVersions.refuse(request), charge);
          }
        });
  }

  private void fetch(RequestHead request, ByteBuffer frame, BufferBudget.Charge charge) {

    checksSinceFetch = 0;
    long startNanos = System.nanoTime();
    var unused =
        fetches()
            .answer(request, frame, charge)
            .thenAccept(
                response -> {
                  if (!closed) {
                    shared
                        .traffic()
                        .fetchAnswered(fetches().lastAnswer(), System.nanoTime() - startNanos);
                    shared.rewriter().rewrite(response);
                    responses.write(Responses.frame(request, response), charge);
                  }
                })
            .exceptionally(
                failure -> {
                  failed(failure);
                  return null;
                });
  }

  private ClientFetches fetches() {
    if (fetches == null) {
      fetches = new ClientFetches(shared.cache(), shared.limits(), permit, broker);
    }
    return fetches;
  }

  /** Where the broker's response to one of the client's requests goes. */
  private @Nullable FrameSink receive(RequestHead request, int size, ByteBuffer start) {
    if (closed) {
      return null;
    }
    if (request.api() == ApiKeys.SASL_HANDSHAKE) {
      return responses.edit(size, request, frame -> handshakeAnswered(request, frame));
    }
    FrameSink sink;
    if (request.api() == ApiKeys.API_VERSIONS) {
      sink = responses.edit(size, request, frame -> versionsAnswered(request, frame));
    } else if (request.api() == ApiKeys.SASL_AUTHENTICATE) {
      sink = responses.edit(size, request, frame -> tokenAnswered(request, frame));
    } else if (AddressRewriter.namesBrokers(request.api(), request.version())) {
      sink = responses.rewrite(size, start, request);
    } else {
      sink = responses.forward(size);
    }
    if (sink != null) {
      login.answered(request);
    }
    return sink;
  }

  private OutgoingFrame handshakeAnswered(RequestHead request, ByteBuffer frame) {
    SaslHandshakeResponseData body = (SaslHandshakeResponseData) Responses.body(request, frame);
    login.handshakeAnswered(request, body.errorCode() == 0);
    broker.setInsideLogin(login.isUnderWay());
    if (fetches != null) {
      fetches.loginBegan();
    }
    return Responses.frame(request, body);
  }

  private OutgoingFrame tokenAnswered(RequestHead request, ByteBuffer frame) {
    broker
        .client()
        .loginLasts(
            ((SaslAuthenticateResponseData) Responses.body(request, frame)).sessionLifetimeMs());
    return new OutgoingFrame(List.of(frame));
  }

  private OutgoingFrame versionsAnswered(RequestHead request, ByteBuffer frame) {
    // After the correlation id comes the error, which may be in another version than was asked for.
    if (BrokerConnection.parse(() -> frame.getShort(Integer.BYTES)) != 0) {
      return new OutgoingFrame(List.of(frame));
    }
    ApiVersionsResponseData body = (ApiVersionsResponseData) Responses.body(request, frame);
    OfferedVersions.narrow(body);
    broker.learnVersions(body);
    return Responses.frame(request, body);
  }

  @Override
  public @Nullable FrameSink unsolicited(int size) {
    if (!login.usesBareTokens()) {
      return BrokerConnection.Owner.super.unsolicited(size);
    }
    FrameSink sink = responses.forward(size);
    if (sink != null) {
      inFlight++;
      login.tokenAnswered();
    }
    return sink;
  }

  private void answered() {
    inFlight--;
    answeringLocally = false;
    reader.resume();
    closeIfDrained();
  }

  private void closeIfDrained() {
    if (draining && inFlight == 0 && !reader.isHandingOnFrame()) {
      close(null);
    }
  }

  private void permitGranted() {
    broker.resume();
    if (fetches != null) {
      fetches.resume();
    }
  }

  private void check() {
    boolean isBehind = stalls.isBehind() && responses.holdsMemory();
    boolean blocksOthers = isBehind && permit.keepsOthersWaiting();
    boolean holdsScarceMemory = blocksOthers || (isBehind && shared.limits().buffers().isTight());
    IncidentException stall = stalls.check(reader, holdsScarceMemory, blocksOthers);
    if (stall == null) {
      stall = broker.check(client.config().isAutoRead());
    }
    if (stall != null) {
      close(stall);
    }
    if (fetches != null && !answeringLocally && ++checksSinceFetch == IDLE_CHECKS) {
      fetches.wentIdle();
    }
    closeIfDrained();
  }

  @Override
  public void writable() {
    broker.resume();
    reader.resume();
  }

  @Override
  public void brokerWritable() {
    reader.resume();
  }

  @Override
  public void ended(boolean insideFrame) {
    close(
        insideFrame
            ? IncidentException.badInput("it left in the middle of a frame")
            : broker.explainLeaving());
  }

  @Override
  public void failed(Throwable failure) {
    Throwable cause = unwrap(failure);
    if (cause instanceof SSLException) {
      close(IncidentException.badInput("TLS failed: " + ThrowableMessages.innermost(cause)));
    } else {
      // A reset is how many clients say goodbye.
      close(cause instanceof IOException ? broker.explainLeaving() : cause);
    }
  }

  @Override
  public void brokerGone(@Nullable Throwable failure) {
    Throwable cause = failure == null ? null : unwrap(failure);
    if (cause != null && !(cause instanceof IOException)) {
      close(cause);
    } else if (inFlight > 0 || cause instanceof SSLException) {
      String how = cause == null ? "" : ": " + ThrowableMessages.innermost(cause);
      close(
          new IncidentException(
              Incident.BROKER_FAILED,
              "the broker at " + broker.address() + " hung up instead of answering" + how));
    } else {
      close(null);
    }
  }

  private static Throwable unwrap(Throwable failure) {
    Throwable cause = failure.getCause();
    boolean wraps = failure instanceof CompletionException || failure instanceof DecoderException;
    return wraps && cause != null ? cause : failure;
  }

  private void close(@Nullable Throwable failure) {
    if (closed) {
      return;
    }
    closed = true;
    Throwable reason =
        failure instanceof OutOfMemoryError
            ? new IncidentException(
                Incident.NO_BUFFER,
                failure + "; raise -Xmx or -XX:MaxDirectMemorySize, or lower --max-connections")
            : failure;
    CloseReport.log(shared.limits().incidents(), peer, clientId, reason);
    if (stallChecks != null) {
      stallChecks.cancel(false);
    }
    reader.stop();
    responses.close();
    permit.close();
    if (fetches != null) {
      fetches.close();
    }
    // After the last request that this has queued for the broker.
    client.eventLoop().execute(broker::close);
    if (reason instanceof IncidentException known && known.incident() != Incident.BROKER_FAILED) {
      Closing.atOnce(client);
    } else {
      Closing.afterFlush(client);
    }
  }
}
