package io.recordcache.internal.client;

import io.recordcache.internal.client.ListenerCheck.Answer;
import io.recordcache.internal.failure.UnreachableException;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.errors.NetworkException;
import org.apache.kafka.common.security.auth.SecurityProtocol;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/**
 * Names the setting that is probably wrong, for as long as no broker has been reached at its
 * advertised address. Checking and explaining block, and are for the I/O thread only.
 */
final class ConnectionDiagnosis {
  private static final int MAX_CHECKED = 3;

  /** How long a finding stands, since many requests fail together. */
  private static final long FINDING_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final List<String> bootstrap;
  private final SecurityProtocol protocol;
  private final boolean usesTls;

  /** Empty until a bootstrap server has answered. */
  private volatile List<String> advertised = List.of();

  private volatile boolean reachedBroker;
  private @Nullable UnreachableException finding;
  private long findingEndNanos = System.nanoTime();

  ConnectionDiagnosis(List<String> bootstrap, SecurityProtocol protocol) {
    this.bootstrap = bootstrap;
    this.protocol = protocol;
    usesTls = protocol == SecurityProtocol.SSL || protocol == SecurityProtocol.SASL_SSL;
  }

  /**
   * Throws if the network client must not be let near the bootstrap servers. It would take the
   * first four bytes of TLS or HTTP for the size of a response, and allocate hundreds of megabytes.
   */
  void checkListener() {
    if (!usesTls && advertised.isEmpty()) {
      ListenerCheck check = ask(bootstrap);
      if (check.answer() == Answer.TLS || check.answer() == Answer.OTHER_PROTOCOL) {
        throw new UnreachableException(ofBootstrap(check));
      }
    }
  }

  void bootstrapped(Collection<Node> brokers) {
    if (!reachedBroker) {
      advertised =
          brokers.stream().map(node -> Utils.formatAddress(node.host(), node.port())).toList();
    }
  }

  /** A broker has answered at its advertised address, so failures from now on are outages. */
  void reachedBroker() {
    reachedBroker = true;
  }

  /** The failure of a connection, or one that explains it. */
  NetworkException explain(NetworkException failure) {
    if (reachedBroker || failure instanceof UnreachableException) {
      return failure;
    }
    if (System.nanoTime() - findingEndNanos >= 0) {
      finding = investigate(failure);
      findingEndNanos = System.nanoTime() + FINDING_NANOS;
    }
    return finding == null ? failure : finding;
  }

  private @Nullable UnreachableException investigate(NetworkException failure) {
    ListenerCheck first = ask(bootstrap);
    if (advertised.isEmpty()) {
      return unreachable(ofBootstrap(first), first, failure);
    }
    if (!first.wasAnswered()) {
      return null;
    }
    ListenerCheck broker = ask(advertised);
    if (broker.wasAnswered()) {
      reachedBroker = true;
      return null;
    }
    return unreachable(
        first.address()
            + " answers, but no broker does at the address that it advertises: "
            + describe(broker)
            + ". The brokers' advertised.listeners must be reachable from this client",
        broker,
        failure);
  }

  private static UnreachableException unreachable(
      String message, ListenerCheck check, NetworkException failure) {
    return new UnreachableException(message, check.failure() == null ? failure : check.failure());
  }

  /** The first check that is answered, or else the last. */
  private static ListenerCheck ask(List<String> addresses) {
    ListenerCheck check = ListenerCheck.of(addresses.get(0));
    for (int i = 1; i < Math.min(addresses.size(), MAX_CHECKED) && !check.wasAnswered(); i++) {
      check = ListenerCheck.of(addresses.get(i));
    }
    return check;
  }

  private String ofBootstrap(ListenerCheck check) {
    String setting = "security.protocol is " + protocol;
    Answer answer = check.answer();
    if (answer == Answer.TLS && !usesTls) {
      return describe(check) + ", but " + setting + ". Use SSL or SASL_SSL";
    } else if (answer == Answer.KAFKA && usesTls) {
      return describe(check) + ", but " + setting + ". Use PLAINTEXT or SASL_PLAINTEXT";
    } else if (answer == Answer.HANG_UP) {
      return describe(check) + ". Check bootstrap.servers, and whether it needs TLS: " + setting;
    } else if (answer != Answer.KAFKA && answer != Answer.TLS) {
      return describe(check) + ". Check bootstrap.servers";
    }
    String hangsUp = check.address() + " closes this client's connections";
    return protocol == SecurityProtocol.PLAINTEXT || protocol == SecurityProtocol.SSL
        ? "%s. It probably requires a SASL login, but %s. Use SASL_%s"
            .formatted(hangsUp, setting, protocol)
        : hangsUp + ". Check sasl.mechanism and the ssl settings";
  }

  private static String describe(ListenerCheck check) {
    return check.address()
        + switch (check.answer()) {
          case KAFKA -> " does not use TLS";
          case TLS -> " expects TLS";
          case OTHER_PROTOCOL -> " does not speak Kafka's protocol";
          case HANG_UP -> " hangs up without a word";
          case SILENCE -> " accepts connections but does not answer";
          case NO_CONNECTION -> " cannot be reached (" + check.failure() + ")";
        };
  }
}
