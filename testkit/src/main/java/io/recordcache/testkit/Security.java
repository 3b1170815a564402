package io.recordcache.testkit;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.ssl.SSLSocketFactory;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ScramCredentialInfo;
import org.apache.kafka.clients.admin.ScramMechanism;
import org.apache.kafka.clients.admin.UserScramCredentialAlteration;
import org.apache.kafka.clients.admin.UserScramCredentialUpsertion;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;

/**
 * The users, certificates and ACLs of a secured cluster. Thread-safe.
 *
 * <p>{@link #ADMIN} may do anything, and is who the cluster's own configs and helpers log in as.
 * Other users may do nothing until it is granted. The relays lead to SASL listeners without TLS, so
 * that their requests can be counted.
 *
 * <p>Of several brokers, only one is known to have a new ACL. All have it by the time they know a
 * topic that is created after it.
 */
public final class Security {
  public static final String ADMIN = "admin";
  public static final String ALICE = "alice";
  public static final String BOB = "bob";
  public static final String CAROL = "carol";

  /** The user of every {@link Access#TLS} connection. */
  public static final String ANONYMOUS = "ANONYMOUS";

  private static final String PLAIN_MODULE =
      "org.apache.kafka.common.security.plain.PlainLoginModule required";
  private static final String SCRAM_MODULE =
      "org.apache.kafka.common.security.scram.ScramLoginModule required";

  private final KafkaCluster cluster;
  private final Certificates certificates;
  private final Map<String, String> passwords = new TreeMap<>();

  /** Each broker's listeners, by their names. */
  private final Map<Integer, Map<String, Listener>> listeners = new TreeMap<>();

  Security(
      KafkaCluster cluster,
      Path directory,
      Map<String, String> extraUsers,
      List<Integer> brokerIds) {
    this.cluster = cluster;
    this.certificates = new Certificates(directory);
    for (String user : List.of(ADMIN, ALICE, BOB, CAROL)) {
      passwords.put(user, user + "-secret-" + UUID.randomUUID());
    }
    passwords.putAll(extraUsers);
    for (int id : brokerIds) {
      Map<String, Listener> own = new TreeMap<>();
      for (Access access : Access.values()) {
        own.computeIfAbsent(
            access.listener(), name -> Listener.direct(name, access.protocol(), Ports.reserve()));
      }
      listeners.put(id, own);
    }
  }

  public Certificates certificates() {
    return certificates;
  }

  /** The user's password, for PLAIN and SCRAM alike. */
  public String password(String user) {
    String password = passwords.get(user);
    if (password == null) {
      throw new IllegalArgumentException("No user " + user + " among " + passwords.keySet());
    }
    return password;
  }

  public String bootstrapServers(Access access) {
    return listeners.values().stream()
        .map(own -> Ports.hostAndPort(Objects.requireNonNull(own.get(access.listener())).port()))
        .collect(Collectors.joining(","));
  }

  /**
   * A new, mutable map of what a Java client needs to connect this way as this user, who is ignored
   * for {@link Access#TLS}.
   */
  public Map<String, Object> clientConfig(Access access, String user) {
    Map<String, Object> config = new HashMap<>();
    config.put("bootstrap.servers", bootstrapServers(access));
    config.put("security.protocol", access.protocol());
    if (access.usesTls()) {
      config.put("ssl.truststore.type", "PEM");
      config.put("ssl.truststore.location", certificates.authority().toString());
    }
    if (access == Access.MUTUAL_TLS) {
      config.put("ssl.keystore.type", "PEM");
      config.put(
          "ssl.keystore.location", certificates.identity(user).keyAndCertificate().toString());
    }
    String mechanism = access.mechanism();
    if (mechanism != null) {
      config.put("sasl.mechanism", mechanism);
      config.put("sasl.jaas.config", jaasConfig(mechanism, user, password(user)));
    }
    return config;
  }

  /** As {@link #clientConfig(Access, String)} with PLAIN, through a relay. */
  public Map<String, Object> clientConfig(Relay relay, String user) {
    Map<String, Object> config = clientConfig(Access.PLAIN, user);
    config.putAll(relay.clientConfig());
    return config;
  }

  /** The sockets of one client with these settings of TLS, which resume each other's sessions. */
  public static SSLSocketFactory sockets(Map<String, Object> config) {
    try (DefaultSslEngineFactory factory = new DefaultSslEngineFactory()) {
      factory.configure(new ConfigDef().withClientSslSupport().parse(config));
      return factory.sslContext().getSocketFactory();
    }
  }

  /** A value for {@code sasl.jaas.config}, for instance with a wrong password. */
  public static String jaasConfig(String mechanism, String user, String password) {
    return (mechanism.equals("PLAIN") ? PLAIN_MODULE : SCRAM_MODULE) + login(user, password) + ";";
  }

  /** Allows operations on a topic, and waits until the broker does. READ implies DESCRIBE. */
  public void grant(String user, String topic, AclOperation... operations) {
    grant(user, ResourceType.TOPIC, topic, operations);
  }

  /** Allows operations on a resource, or on all of its type with the name {@code *}. */
  public void grant(String user, ResourceType type, String name, AclOperation... operations) {
    List<AclBinding> bindings = bindings(user, type, name, operations);
    Wait.result(cluster.admin().createAcls(bindings).all());
    Wait.until("the broker has " + bindings, () -> bindings.stream().allMatch(this::isInForce));
  }

  /** Takes back what was granted on a topic, and waits until the broker has. */
  public void revoke(String user, String topic, AclOperation... operations) {
    revoke(user, ResourceType.TOPIC, topic, operations);
  }

  /** Takes back what was granted on a resource, and waits until the broker has. */
  public void revoke(String user, ResourceType type, String name, AclOperation... operations) {
    List<AclBinding> bindings = bindings(user, type, name, operations);
    Wait.result(
        cluster.admin().deleteAcls(bindings.stream().map(AclBinding::toFilter).toList()).all());
    Wait.until("the broker lacks " + bindings, () -> bindings.stream().noneMatch(this::isInForce));
  }

  Collection<Listener> listeners(int brokerId) {
    return Objects.requireNonNull(listeners.get(brokerId)).values();
  }

  Map<String, String> brokerSettings(Listener controller, List<Listener> others) {
    Map<String, String> settings = new HashMap<>();
    settings.put(
        "authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer");
    settings.put("super.users", "User:" + ADMIN);
    settings.put("ssl.keystore.type", "PEM");
    settings.put(
        "ssl.keystore.location",
        certificates.identity("broker", "EC").keyAndCertificate().toString());
    settings.put("ssl.truststore.type", "PEM");
    settings.put("ssl.truststore.location", certificates.authority().toString());
    settings.put("ssl.principal.mapping.rules", "RULE:^CN=([^,]*)$/$1/,DEFAULT");
    settings.put(prefix(Access.MUTUAL_TLS.listener()) + "ssl.client.auth", "required");
    settings.put("sasl.enabled.mechanisms", "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512");
    settings.put("sasl.mechanism.inter.broker.protocol", "PLAIN");
    settings.put("sasl.mechanism.controller.protocol", "PLAIN");

    StringBuilder plain = new StringBuilder(PLAIN_MODULE + login(ADMIN, password(ADMIN)));
    passwords.forEach((user, password) -> plain.append(" user_" + user + "=" + quote(password)));
    for (Listener listener : Stream.concat(Stream.of(controller), others.stream()).toList()) {
      if (listener.protocol().startsWith("SASL")) {
        String prefix = prefix(listener.name());
        settings.put(prefix + "plain.sasl.jaas.config", plain + ";");
        settings.put(prefix + "scram-sha-256.sasl.jaas.config", SCRAM_MODULE + ";");
        settings.put(prefix + "scram-sha-512.sasl.jaas.config", SCRAM_MODULE + ";");
      }
    }
    return settings;
  }

  /**
   * Stores every user's SCRAM credentials, and waits until the last one stored lets a client in.
   */
  void createScramUsers() {
    for (var mechanism : List.of(ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512)) {
      ScramCredentialInfo info = new ScramCredentialInfo(mechanism, 4096);
      List<UserScramCredentialAlteration> users = new ArrayList<>();
      passwords.forEach(
          (user, password) -> users.add(new UserScramCredentialUpsertion(user, info, password)));
      Wait.result(cluster.admin().alterUserScramCredentials(users).all());
    }
    Wait.until("SCRAM users can log in", () -> canLogIn(Access.SCRAM_SHA_512, ADMIN));
  }

  private boolean canLogIn(Access access, String user) {
    try (Admin admin = Admin.create(clientConfig(access, user))) {
      Wait.result(admin.describeCluster().clusterId());
      return true;
    } catch (SaslAuthenticationException e) {
      return false;
    }
  }

  /** A broker describes ACLs from the very authorizer that enforces them. */
  private boolean isInForce(AclBinding binding) {
    return !Wait.result(cluster.admin().describeAcls(binding.toFilter()).values()).isEmpty();
  }

  private static List<AclBinding> bindings(
      String user, ResourceType type, String name, AclOperation... operations) {
    if (operations.length == 0) {
      throw new IllegalArgumentException("Name at least one operation on " + name);
    }
    ResourcePattern resource = new ResourcePattern(type, name, PatternType.LITERAL);
    return Arrays.stream(operations)
        .map(each -> new AccessControlEntry("User:" + user, "*", each, AclPermissionType.ALLOW))
        .map(entry -> new AclBinding(resource, entry))
        .toList();
  }

  private static String prefix(String listener) {
    return "listener.name." + listener.toLowerCase(Locale.ROOT) + ".";
  }

  private static String login(String user, String password) {
    return " username=" + quote(user) + " password=" + quote(password);
  }

  private static String quote(String value) {
    String escaped = value.replace("\\", "\\\\").replace("\"", "\\\"");
    return "\"" + escaped.replace("\n", "\\n").replace("\r", "\\r") + "\"";
  }
}
