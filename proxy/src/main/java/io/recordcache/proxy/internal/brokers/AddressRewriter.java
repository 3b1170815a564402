package io.recordcache.proxy.internal.brokers;

import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ShareAcknowledgeResponseData;
import org.apache.kafka.common.message.ShareFetchResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;

/**
 * Puts the proxy's addresses in place of the brokers' in responses. A broker that has no port is
 * left out, as if it were down, so that no client is sent past the proxy. Thread-safe.
 */
public final class AddressRewriter {
  /** The first version of each response that names brokers. */
  private static final Map<ApiKeys, Integer> FIRST_VERSIONS =
      Map.of(
          ApiKeys.METADATA, 0,
          ApiKeys.FIND_COORDINATOR, 0,
          ApiKeys.DESCRIBE_CLUSTER, 0,
          ApiKeys.PRODUCE, 10,
          ApiKeys.FETCH, 16,
          ApiKeys.SHARE_FETCH, 0,
          ApiKeys.SHARE_ACKNOWLEDGE, 0);

  private final BrokerDirectory directory;

  public AddressRewriter(BrokerDirectory directory) {
    this.directory = directory;
  }

  public static boolean namesBrokers(ApiKeys api, short version) {
    return version >= FIRST_VERSIONS.getOrDefault(api, Integer.MAX_VALUE);
  }

  /** Changes a response in place. The generated classes share no type, hence a branch for each. */
  public void rewrite(ApiMessage response) {
    if (response instanceof MetadataResponseData data) {
      directory.keepProblemsOf(id -> data.brokers().find(id) != null);
      data.brokers()
          .removeIf(b -> !replace(b.nodeId(), b.host(), b.port(), b::setHost, b::setPort));
    } else if (response instanceof DescribeClusterResponseData data) {
      data.brokers()
          .removeIf(b -> !replace(b.brokerId(), b.host(), b.port(), b::setHost, b::setPort));
    } else if (response instanceof FindCoordinatorResponseData data) {
      rewriteCoordinators(data);
    } else if (response instanceof ProduceResponseData data) {
      data.nodeEndpoints()
          .removeIf(b -> !replace(b.nodeId(), b.host(), b.port(), b::setHost, b::setPort));
    } else if (response instanceof FetchResponseData data) {
      data.nodeEndpoints()
          .removeIf(b -> !replace(b.nodeId(), b.host(), b.port(), b::setHost, b::setPort));
    } else if (response instanceof ShareFetchResponseData data) {
      data.nodeEndpoints()
          .removeIf(b -> !replace(b.nodeId(), b.host(), b.port(), b::setHost, b::setPort));
    } else if (response instanceof ShareAcknowledgeResponseData data) {
      data.nodeEndpoints()
          .removeIf(b -> !replace(b.nodeId(), b.host(), b.port(), b::setHost, b::setPort));
    }
  }

  /** Up to version 3 there is one coordinator, in the response's own fields; then a list. */
  private void rewriteCoordinators(FindCoordinatorResponseData data) {
    short unavailable = Errors.COORDINATOR_NOT_AVAILABLE.code();
    if (!replace(data.nodeId(), data.host(), data.port(), data::setHost, data::setPort)) {
      data.setErrorCode(unavailable).setNodeId(-1).setHost("").setPort(-1);
    }
    for (FindCoordinatorResponseData.Coordinator each : data.coordinators()) {
      if (!replace(each.nodeId(), each.host(), each.port(), each::setHost, each::setPort)) {
        each.setErrorCode(unavailable).setNodeId(-1).setHost("").setPort(-1);
      }
    }
  }

  /** False if the broker has no port. Kafka's "no node" stays as it is. */
  private boolean replace(
      int brokerId, String host, int port, Consumer<String> setHost, IntConsumer setPort) {
    if (brokerId < 0 || host.isEmpty()) {
      return true;
    }
    HostPort ours = directory.learn(brokerId, new HostPort(host, port));
    if (ours != null) {
      setHost.accept(ours.host());
      setPort.accept(ours.port());
    }
    return ours != null;
  }
}
