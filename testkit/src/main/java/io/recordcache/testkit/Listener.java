package io.recordcache.testkit;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A broker's listener. A relayed one advertises its relay's port, which keeps clients on it. */
record Listener(String name, String protocol, int port, String advertisedAddress) {
  static Listener direct(String name, String protocol, int port) {
    return new Listener(name, protocol, port, Ports.hostAndPort(port));
  }

  /** The listener settings of a node that serves clients on {@code listeners}. */
  static Map<String, String> settings(
      List<Listener> listeners, Listener controller, boolean isController) {
    List<Listener> known = new ArrayList<>(listeners);
    known.add(controller);
    List<Listener> bound = isController ? known : listeners;
    Map<String, String> settings = new HashMap<>();
    settings.put(
        "listeners", join(bound, each -> each.name + "://" + Ports.hostAndPort(each.port)));
    settings.put(
        "listener.security.protocol.map", join(known, each -> each.name + ":" + each.protocol));
    // Kafka 3.7 refuses to advertise a controller's listener.
    if (!listeners.isEmpty()) {
      settings.put(
          "advertised.listeners",
          join(listeners, each -> each.name + "://" + each.advertisedAddress));
    }
    return settings;
  }

  private static String join(List<Listener> listeners, Function<Listener, String> format) {
    return listeners.stream().map(format).collect(Collectors.joining(","));
  }
}
