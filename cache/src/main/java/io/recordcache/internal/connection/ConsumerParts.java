package io.recordcache.internal.connection;

import io.recordcache.internal.wire.ClientCompat;
import io.recordcache.internal.wire.ClientVersions;
import java.lang.reflect.Field;
import java.lang.reflect.InaccessibleObjectException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.KafkaClient;
import org.apache.kafka.clients.Metadata;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.internals.SubscriptionState;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.TopicPartition;

/** The private parts of a {@code KafkaConsumer} that the cache needs, under either protocol. */
public final class ConsumerParts {
  private static final long START_NANOS = TimeUnit.SECONDS.toNanos(30);

  private final Object holder;
  private final Field clientField;
  private final Metadata metadata;
  private final SubscriptionState subscriptions;

  /** Counts bytes as they arrive, before their response is whole. */
  private final List<? extends Metric> incomingBytes;

  private ConsumerParts(Object delegate, Object holder, Collection<? extends Metric> metrics)
      throws ReflectiveOperationException {
    incomingBytes =
        metrics.stream()
            .filter(
                each ->
                    each.metricName().name().equals("incoming-byte-total")
                        && each.metricName().group().equals("consumer-metrics"))
            .toList();
    this.holder = holder;
    clientField = field(holder.getClass(), "client");
    metadata = (Metadata) read(delegate, "metadata");
    subscriptions = (SubscriptionState) read(delegate, "subscriptions");
    // Fails here, and not inside a poll, if these methods have changed.
    positions();
    if (clientField.getType() != KafkaClient.class) {
      throw new NoSuchFieldException("client is a " + clientField.getType().getName());
    }
  }

  /**
   * Looks inside a consumer, changing nothing.
   *
   * @throws UnsupportedOperationException if its shape is unknown
   */
  public static ConsumerParts of(KafkaConsumer<?, ?> consumer) {
    ClientCompat.check();
    try {
      Object delegate = field(KafkaConsumer.class, "delegate").get(consumer);
      if (delegate == null) {
        throw new NoSuchFieldException("delegate is null");
      }
      return new ConsumerParts(delegate, holder(delegate), consumer.metrics().values());
    } catch (ReflectiveOperationException
        | ClassCastException
        | LinkageError
        | InaccessibleObjectException e) {
      throw ClientVersions.unsupported(e);
    }
  }

  private static Object holder(Object delegate) throws ReflectiveOperationException {
    Object handler;
    try {
      handler = read(delegate, "applicationEventHandler");
    } catch (NoSuchFieldException classic) {
      return read(delegate, "client");
    }
    // Before 4.2 the constructor returns while the network thread is still setting itself up.
    Thread thread = (Thread) read(handler, "networkThread");
    Field field = field(thread.getClass(), "networkClientDelegate");
    long deadline = System.nanoTime() + START_NANOS;
    Object holder = field.get(thread);
    while (holder == null) {
      if (!thread.isAlive() || System.nanoTime() - deadline > 0) {
        throw new IllegalStateException("The consumer's network thread did not start");
      }
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
      holder = field.get(thread);
    }
    return holder;
  }

  public Metadata metadata() {
    return metadata;
  }

  /** The valid positions of the partitions that are not paused. */
  public Map<TopicPartition, OffsetAndMetadata> positions() {
    Map<TopicPartition, OffsetAndMetadata> positions = subscriptions.allConsumed();
    subscriptions.pausedPartitions().forEach(positions::remove);
    return positions;
  }

  /** The bytes that have arrived on all of its connections. Any thread may ask. */
  public long receivedBytes() {
    return incomingBytes.stream()
        .mapToLong(each -> ((Number) each.metricValue()).longValue())
        .sum();
  }

  public KafkaClient client() {
    try {
      return (KafkaClient) clientField.get(holder);
    } catch (IllegalAccessException e) {
      throw ClientVersions.unsupported(e);
    }
  }

  public void replaceClient(KafkaClient client) {
    try {
      clientField.set(holder, client);
    } catch (IllegalAccessException e) {
      throw new UnsupportedOperationException(
          "This JVM forbids setting a final field of KafkaConsumer; run it with"
              + " --enable-final-field-mutation=ALL-UNNAMED",
          e);
    }
  }

  /** Whether the consumer has been subscribed, by name or by pattern, or assigned. */
  public boolean isInUse() {
    return !subscriptions.hasNoSubscriptionOrUserAssignment();
  }

  private static Object read(Object owner, String name) throws ReflectiveOperationException {
    Object value = field(owner.getClass(), name).get(owner);
    if (value == null) {
      throw new NoSuchFieldException(name + " is null");
    }
    return value;
  }

  private static Field field(Class<?> type, String name) throws NoSuchFieldException {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }
}
