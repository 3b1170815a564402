package io.recordcache.cli.internal.input;

import java.util.Set;
import java.util.regex.Pattern;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;

/** Which client a setting's name belongs to. */
public final class SettingNames {
  private static final Pattern LIBRDKAFKA =
      Pattern.compile(
          """
          metadata.broker.list | sasl.(mechanisms|username|password)
          | ssl.(ca|certificate|key|crl|engine).(location|pem) | enable.(ssl|sasl)[.].+
          | sasl.kerberos.(principal|keytab) | sasl.oauthbearer.(method|config|client.(id|secret))
          | (topic|queued|queue|message|statistics|api.version|broker.address|log)[.].+
          | socket.(timeout.ms|send.+|receive.+|keepalive.enable|nagle.disable|max.fails)
          | broker.version.fallback | receive.message.max.bytes | max.in.flight | debug | log_level
          | fetch.(wait.max.ms|message.max.bytes|error.backoff.ms) | compression.codec
          | https.ca.(location|pem)
          | enable.(partition.eof|auto.offset.store) | request.required.acks | batch.num.messages
          """,
          Pattern.COMMENTS);

  /** The Java client's names that librdkafka has too. */
  private static final Pattern SHARED =
      Pattern.compile(
          """
          bootstrap.servers | client.(id|rack|dns.lookup) | security.protocol | sasl.mechanism
          | sasl.(kerberos|oauthbearer)[.].+ | ssl.(key.password|keystore.(location|password))
          | ssl.(cipher.suites|endpoint.identification.algorithm) | isolation.level | check.crcs
          | (group|auto|allow|enable|metadata|socket|connections|reconnect|retry|transaction)[.].+
          | (open|request|delivery).timeout.ms | (heartbeat|max.poll).interval.ms
          | fetch.(min|max).bytes | max.(partition.fetch.bytes|in.flight.+) | transactional.id
          | partition.assignment.strategy | acks | retries | linger.ms | batch.size
          | compression.type
          """,
          Pattern.COMMENTS);

  /** About groups, deserializing and schemas, none of which the command has. */
  private static final Pattern IRRELEVANT =
      Pattern.compile(
          """
          (group|auto|schema.registry|basic.auth|bearer.auth)[.].+ | (key|value).deserializer
          | enable.auto.commit | partition.assignment.strategy | interceptor.classes
          | open.timeout.ms | heartbeat.interval.ms
          """,
          Pattern.COMMENTS);

  /** Addresses, names, keywords and numbers. */
  private static final Pattern PLAIN_VALUE =
      Pattern.compile(
          """
          bootstrap.servers | metadata.broker.list | sasl.mechanisms? | isolation.level
          | client.(id|rack|dns.lookup) | check.crcs | acks | retries
          | enable[.].+ | .+[.](protocols?|algorithm|type|class|ms|bytes)
          """,
          Pattern.COMMENTS);

  private static final Set<String> CONSUMER = ConsumerConfig.configNames();

  private SettingNames() {}

  static boolean isLibrdkafkaOnly(String name) {
    return LIBRDKAFKA.matcher(name).matches();
  }

  static boolean isJavaOnly(String name) {
    return isJava(name) && !SHARED.matcher(name).matches();
  }

  /** Whether a shared file may well hold it, although it means nothing to this command. */
  public static boolean isIrrelevant(String name) {
    return IRRELEVANT.matcher(name).matches();
  }

  /** Whether quotes and a {@code #} can be no part of its value. */
  static boolean hasPlainValue(String name) {
    return PLAIN_VALUE.matcher(name).matches();
  }

  public static boolean isKnown(String name) {
    return isJava(name) || isLibrdkafkaOnly(name) || name.matches("(config.providers|sasl|ssl).*");
  }

  /** The end of a message about an unknown name; see {@link Spelling#suggest}. */
  public static String suggest(String name) {
    return Spelling.suggest(name, CONSUMER);
  }

  /** One name for a setting that has two. */
  public static String canonical(String name) {
    return switch (name) {
      case "metadata.broker.list" -> "bootstrap.servers";
      case "sasl.mechanisms" -> "sasl.mechanism";
      default -> name;
    };
  }

  static boolean isJava(String name) {
    return CONSUMER.contains(name) || ProducerConfig.configNames().contains(name);
  }
}
