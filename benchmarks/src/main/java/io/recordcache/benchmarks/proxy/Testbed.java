package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Scale;
import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;

/** What the proxy's benchmarks share: how they start a proxy, and how they warm up a server. */
final class Testbed {

  private static final int WARM_UP_REPLAYS = Scale.of(8);

  private Testbed() {}

  /** A new proxy with the JVM's defaults. */
  static ProxyProcess proxy(String brokers, Object... arguments) {
    return ProxyProcess.builder(brokers).jvmOptions().arguments(arguments).start();
  }

  /** As {@link #proxy}, after it has served {@link Dataset#LZ4} many times. */
  static ProxyProcess warmProxy(String brokers, Object... arguments) throws IOException {
    ProxyProcess proxy = proxy(brokers, arguments);
    warmUp(leader(proxy));
    return proxy;
  }

  /** The address at which a proxy stands for the broker. */
  static String leader(ProxyProcess proxy) {
    return "127.0.0.1:" + proxy.port(0);
  }

  static void warmUp(String leader) throws IOException {
    try (RawFetcher fetcher = new RawFetcher(leader)) {
      warmUp(fetcher);
    }
  }

  /** A JVM compiles a path after thousands of calls, which small fetches reach much sooner. */
  static void warmUp(RawFetcher fetcher) throws IOException {
    for (int i = 0; i < WARM_UP_REPLAYS; i++) {
      for (int bytes : new int[] {RawFetcher.FETCH_BYTES, 20_000, RawFetcher.FETCH_BYTES}) {
        fetcher.limit(bytes);
        fetcher.replay();
      }
    }
  }
}
