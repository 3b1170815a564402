package io.recordcache.simulation;

import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.session.BrokerRequest;
import io.recordcache.internal.session.BrokerResponse;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.simulation.Plan.Trouble;
import io.recordcache.storage.PartitionKey;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.protocol.Errors;

/** The fetch sessions that the model's brokers keep for one connection, by Kafka's rules. */
final class BrokerSessions {
  /** A partition of a session, and what its client was last told. Not the last stable offset. */
  private static final class Cached {
    Fetch.Part part;
    long high = -1;
    long logStart = -1;
  }

  private static final class Session {
    final Map<PartitionKey, Cached> partitions = new LinkedHashMap<>();
    int epoch = 1;
  }

  private final Plan plan;
  private final Map<Integer, Session> sessions = new HashMap<>();
  private int lastId;

  BrokerSessions(Plan plan) {
    this.plan = plan;
  }

  /** The fetch that a broker makes of a request, or null if it does not know the session. */
  Fetch receive(BrokerRequest request) {
    if (!request.isIncremental()) {
      sessions.remove(request.sessionId());
      return request.fetch().with(request.named(), request.fetch().maxWaitMs());
    }
    if (plan.strikes(Trouble.LOST_SESSIONS, 6)) {
      sessions.remove(request.sessionId());
    }
    Session session = sessions.get(request.sessionId());
    if (session == null) {
      return null;
    }
    if (session.epoch++ != request.epoch()) {
      throw new AssertionError("A request has the wrong epoch: " + request);
    }
    add(session, request);
    request.forgotten().forEach(session.partitions::remove);
    List<Fetch.Part> parts = session.partitions.values().stream().map(each -> each.part).toList();
    if (!Set.copyOf(parts).equals(Set.copyOf(request.fetch().parts()))) {
      throw new AssertionError("The broker has " + parts + " for " + request.fetch().parts());
    }
    return request.fetch().with(parts, request.fetch().maxWaitMs());
  }

  private static void add(Session session, BrokerRequest request) {
    for (Fetch.Part part : request.named()) {
      session.partitions.computeIfAbsent(part.route().key(), key -> new Cached()).part = part;
    }
  }

  static BrokerResponse unknown() {
    return new BrokerResponse(Errors.FETCH_SESSION_ID_NOT_FOUND.exception(), 0, 0, Map.of());
  }

  static BrokerResponse throttled(BrokerRequest request) {
    return new BrokerResponse(null, request.isIncremental() ? request.sessionId() : 0, 1, Map.of());
  }

  /** The response that carries the replies to a fetch from {@link #receive}. */
  BrokerResponse respond(BrokerRequest request, Fetch fetch, List<Reply> replies) {
    int id = request.isIncremental() ? request.sessionId() : BrokerRequest.NO_SESSION;
    if (request.epoch() == BrokerRequest.OPENING && !plan.strikes(Trouble.LOST_SESSIONS, 4)) {
      id = ++lastId;
      sessions.put(id, new Session());
      add(sessions.get(id), request);
    }
    Map<PartitionKey, Reply> mentioned = new HashMap<>();
    for (int i = 0; i < replies.size(); i++) {
      PartitionKey key = fetch.parts().get(i).route().key();
      if (id == BrokerRequest.NO_SESSION
          || isNews(sessions.get(id), key, replies.get(i))
          || !request.isIncremental()) {
        mentioned.put(key, replies.get(i));
      }
    }
    return new BrokerResponse(null, id, 0, mentioned);
  }

  private static boolean isNews(Session session, PartitionKey key, Reply reply) {
    Cached cached = session.partitions.get(key);
    Watermarks now = reply.watermarks();
    boolean moved = now.high() != cached.high || now.logStart() != cached.logStart;
    cached.high = now.high();
    cached.logStart = now.logStart();
    if (reply.hasBatches()) {
      session.partitions.put(key, session.partitions.remove(key));
    }
    return moved || reply.hasBatches() || reply.error() != null || reply.preferredReplica() >= 0;
  }
}
