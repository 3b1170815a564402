package io.recordcache.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.jspecify.annotations.Nullable;

/**
 * Real Kafka brokers, each in a forked JVM that dies with this one.
 *
 * <p>Every broker has a direct listener, which {@link #clientConfig} and all the helpers use, and
 * one listener behind each {@link Relay}, for the client under test. Topic auto-creation is on, as
 * it is by default, so that a test can prove it is never triggered.
 *
 * <p>Thread-safe. The threads that the testkit keeps in this JVM have {@code testkit} in their
 * names.
 */
public final class KafkaCluster implements AutoCloseable {
  private static final int CONTROLLER_ID = 1000;
  private static @Nullable KafkaCluster sharedCluster;
  private static @Nullable KafkaCluster sharedSecuredCluster;

  private final Path directory;
  private final boolean shared;
  private final List<NodeProcess> processes = new ArrayList<>();
  private final List<Broker> brokers = new ArrayList<>();
  private final List<Relay> relays = new ArrayList<>();
  private final Thread shutdownHook = new Thread(this::destroy, "testkit-shutdown");
  private @Nullable Admin admin;
  private @Nullable Security security;
  private @Nullable Tiering tiering;

  private KafkaCluster(boolean shared) {
    this.shared = shared;
    try {
      directory = Files.createTempDirectory("recordcache-kafka-");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /**
   * The single broker that all tests of this JVM share, started on first use. It cannot be stopped,
   * and closing it does nothing. Use topics of your own, and {@link Relay#reset} the relay.
   */
  public static synchronized KafkaCluster shared() {
    if (sharedCluster == null) {
      sharedCluster = new KafkaCluster(true).boot(builder());
    }
    return sharedCluster;
  }

  /** As {@link #shared}, but a second broker that is {@link Builder#secured}. */
  public static synchronized KafkaCluster sharedSecured() {
    if (sharedSecuredCluster == null) {
      sharedSecuredCluster = new KafkaCluster(true).boot(builder().secured());
    }
    return sharedSecuredCluster;
  }

  /** Describes a private cluster, which its owner closes. */
  public static Builder builder() {
    return new Builder();
  }

  /** The direct listeners. */
  public String bootstrapServers() {
    return brokers.stream().map(Broker::address).collect(Collectors.joining(","));
  }

  /** A new, mutable map of what any client needs to connect directly, uncounted and undelayed. */
  public Map<String, Object> clientConfig() {
    Map<String, Object> config = new HashMap<>();
    if (security != null) {
      config.putAll(security.clientConfig(Access.PLAIN, Security.ADMIN));
    }
    config.put("bootstrap.servers", bootstrapServers());
    config.put("retry.backoff.ms", "20");
    return config;
  }

  /**
   * {@link #clientConfig} with byte array deserializers, starting at the earliest offset, and with
   * no auto-commit or topic creation. Put {@link Relay#clientConfig} over it to be counted.
   */
  public Map<String, Object> consumerConfig() {
    Map<String, Object> config = clientConfig();
    config.put("key.deserializer", ByteArrayDeserializer.class.getName());
    config.put("value.deserializer", ByteArrayDeserializer.class.getName());
    config.put("auto.offset.reset", "earliest");
    config.put("enable.auto.commit", "false");
    config.put("allow.auto.create.topics", "false");
    return config;
  }

  /**
   * A new producer of byte arrays, which the caller closes, with these over {@link #clientConfig}.
   */
  public KafkaProducer<byte[], byte[]> producer(Map<String, ?> overrides) {
    Map<String, Object> config = clientConfig();
    config.put("key.serializer", ByteArraySerializer.class.getName());
    config.put("value.serializer", ByteArraySerializer.class.getName());
    config.put("acks", "all");
    config.putAll(overrides);
    return new KafkaProducer<>(config);
  }

  /** A new consumer, which the caller closes, with these settings over {@link #consumerConfig}. */
  public KafkaConsumer<byte[], byte[]> consumer(Map<String, ?> overrides) {
    Map<String, Object> config = consumerConfig();
    config.putAll(overrides);
    return new KafkaConsumer<>(config);
  }

  /** The cluster's own admin client. Do not close it. */
  public synchronized Admin admin() {
    if (admin == null) {
      Map<String, Object> config = clientConfig();
      config.put("client.id", "testkit-admin");
      config.put("metadata.recovery.strategy", "rebootstrap");
      config.put("reconnect.backoff.max.ms", "200");
      config.put("retry.backoff.max.ms", "200");
      admin = Admin.create(config);
    }
    return admin;
  }

  /** Creates, changes and deletes topics. */
  public Topics topics() {
    return new Topics(this);
  }

  /** Writes records, and reads them as the reference for a test. */
  public Records records() {
    return new Records(this);
  }

  /** Finds and moves partition leaders. */
  public Leaders leaders() {
    return new Leaders(this);
  }

  /** The users, certificates and ACLs of a cluster built with {@link Builder#secured}. */
  public Security security() {
    if (security == null) {
      throw new IllegalStateException("This cluster was not built with secured()");
    }
    return security;
  }

  public boolean isTiered() {
    return tiering != null;
  }

  /** The tiered storage of a cluster built with {@link Builder#tiered}. */
  public Tiering tiering() {
    if (tiering == null) {
      throw new IllegalStateException("This cluster was not built with tiered()");
    }
    return tiering;
  }

  /** The first relay. */
  public Relay relay() {
    return relay(0);
  }

  /** One of the independent relays, counted from 0. There are two by default. */
  public Relay relay(int index) {
    return relays.get(index);
  }

  /** The broker with this id. They are counted from 0, unless {@link Builder#brokerIds} says. */
  public Broker broker(int id) {
    return brokers.stream().filter(broker -> broker.id() == id).findFirst().orElseThrow();
  }

  public List<Broker> brokers() {
    return List.copyOf(brokers);
  }

  /** Kills every broker. */
  public void killAll() {
    brokers.forEach(Broker::kill);
  }

  /** Starts, side by side, every broker that is not running, and waits until all serve. */
  public void startAll() {
    start(brokers);
  }

  /** Kills the brokers and deletes their data. Closing twice is harmless. */
  @Override
  public void close() {
    if (!shared) {
      destroy();
      Runtime.getRuntime().removeShutdownHook(shutdownHook);
    }
  }

  void start(List<Broker> some) {
    some.forEach(broker -> broker.process().relaunch());
    some.forEach(Broker::awaitServing);
  }

  void requirePrivate() {
    if (shared) {
      throw new IllegalStateException("Other tests need the shared broker: use builder()");
    }
  }

  private synchronized void destroy() {
    if (admin != null) {
      admin.close(Duration.ZERO);
    }
    relays.forEach(Relay::close);
    processes.forEach(process -> process.end(false));
    BrokerMain.delete(directory.toFile());
  }

  private KafkaCluster boot(Builder options) {
    Runtime.getRuntime().addShutdownHook(shutdownHook);
    try {
      launch(options);
      brokers.forEach(Broker::awaitServing);
      if (security != null) {
        security.createScramUsers();
      }
      return this;
    } catch (RuntimeException e) {
      destroy();
      throw e;
    }
  }

  /** A single broker is its own controller; several have one apart, so that any may be stopped. */
  private synchronized void launch(Builder options) {
    if (options.secured) {
      security =
          new Security(this, directory.resolve("certificates"), options.users, options.brokerIds);
    }
    if (options.tiered) {
      tiering = new Tiering(this, directory.resolve("tiered"));
    }
    String protocol = options.secured ? "SASL_PLAINTEXT" : "PLAINTEXT";
    boolean combined = options.brokerIds.size() == 1;
    int controllerPort = Ports.reserve();
    Listener controller = Listener.direct("CONTROLLER", protocol, controllerPort);
    Map<String, String> common = BrokerSettings.of(options.brokerIds.size(), options.fullSpeed);
    common.put(
        "controller.quorum.voters",
        (combined ? options.brokerIds.get(0) : CONTROLLER_ID)
            + "@"
            + Ports.hostAndPort(controllerPort));
    List<String> format = List.of("--cluster-id=" + Uuid.randomUuid());

    if (!combined) {
      Map<String, String> settings = new HashMap<>(common);
      settings.put("process.roles", "controller");
      settings.putAll(Listener.settings(List.of(), controller, true));
      if (security != null) {
        settings.putAll(security.brokerSettings(controller, List.of()));
      }
      launchNode(CONTROLLER_ID, controllerPort, settings, format, options);
    }
    for (int index = 0; index < options.relays; index++) {
      relays.add(new Relay(new ArrayList<>()));
    }
    for (int id : options.brokerIds) {
      int port = Ports.reserve();
      List<Listener> listeners = new ArrayList<>();
      listeners.add(Listener.direct("DIRECT", protocol, port));
      for (int index = 0; index < options.relays; index++) {
        int relayPort = Ports.reserve();
        String host = options.relayHosts.getOrDefault(index, Ports.HOST);
        Listener relayed =
            new Listener("RELAY" + index, protocol, Ports.reserve(), host + ":" + relayPort);
        listeners.add(relayed);
        relays.get(index).add(new RelayPort(id, relayPort, relayed.port()));
      }
      Map<String, String> settings = new HashMap<>(common);
      settings.put("process.roles", combined ? "broker,controller" : "broker");
      settings.put("inter.broker.listener.name", "DIRECT");
      if (security != null) {
        listeners.addAll(security.listeners(id));
        settings.putAll(security.brokerSettings(controller, listeners));
      }
      settings.putAll(Listener.settings(listeners, controller, combined));
      if (tiering != null) {
        settings.putAll(tiering.brokerSettings());
      }
      if (options.racks) {
        settings.put("broker.rack", "rack-" + id);
        settings.put(
            "replica.selector.class", "org.apache.kafka.common.replica.RackAwareReplicaSelector");
      }
      brokers.add(new Broker(this, id, port, launchNode(id, port, settings, format, options)));
    }
    relays.forEach(relay -> relay.parseRequests(!options.fullSpeed));
  }

  private NodeProcess launchNode(
      int id, int port, Map<String, String> settings, List<String> format, Builder options) {
    settings.put("node.id", Integer.toString(id));
    settings.putAll(options.settings);
    NodeProcess process = new NodeProcess(directory, id, port, options.fullSpeed);
    processes.add(process);
    process.formatAndLaunch(settings, format);
    return process;
  }

  /** The options of a private cluster. */
  public static final class Builder {
    private final Map<String, String> settings = new HashMap<>();
    private final Map<String, String> users = new HashMap<>();
    private final Map<Integer, String> relayHosts = new HashMap<>();
    private List<Integer> brokerIds = List.of(0);
    private int relays = 2;
    private boolean racks;
    private boolean tiered;
    private boolean secured;
    private boolean fullSpeed;

    private Builder() {}

    /** The number of brokers, 1 by default. With more, the controller is a process of its own. */
    public Builder brokers(int count) {
      brokerIds = IntStream.range(0, positive("brokers", count)).boxed().toList();
      return this;
    }

    /** As {@link #brokers}, with these ids. */
    public Builder brokerIds(Integer... ids) {
      brokerIds = List.of(ids);
      return this;
    }

    /** The number of independent relays, 2 by default. */
    public Builder relays(int count) {
      relays = positive("relays", count);
      return this;
    }

    /** Makes the brokers advertise one relay under a host name, which need not lead anywhere. */
    public Builder relayHost(int index, String host) {
      relayHosts.put(index, host);
      return this;
    }

    /** Turns on tiered storage, for topics that have {@link Tiering#TOPIC_SETTINGS}. */
    public Builder tiered() {
      tiered = true;
      return this;
    }

    /** A setting for every node, over the testkit's own. */
    public Builder setting(String name, Object value) {
      settings.put(name, value.toString());
      return this;
    }

    /** Puts broker N in {@code rack-N}, and lets consumers fetch from a follower in their rack. */
    public Builder racks() {
      racks = true;
      return this;
    }

    /** Requires every client to use one of the ways in {@link Access}, and enforces ACLs. */
    public Builder secured() {
      secured = true;
      return this;
    }

    /** As {@link #secured}, with one more user, whose password may hold any character. */
    public Builder user(String name, String password) {
      users.put(name, password);
      return secured();
    }

    /**
     * For benchmarks: the full JIT, and Kafka's own heap size, thread counts and intervals. Relays
     * count only bytes and connections.
     */
    public Builder fullSpeed() {
      fullSpeed = true;
      return this;
    }

    /** Starts the cluster and waits until every broker serves. */
    public KafkaCluster start() {

      return new KafkaCluster(false).boot(this);
    }

    private static int positive(String name, int count) {
      if (count < 1) {
        throw new IllegalArgumentException(name + " must be at least 1, not " + count);
      }
      return count;
    }
  }
}
