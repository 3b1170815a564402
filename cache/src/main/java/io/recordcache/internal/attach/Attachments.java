package io.recordcache.internal.attach;

import io.recordcache.internal.connection.ConsumerParts;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.serve.FetchService;
import java.lang.reflect.Proxy;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.apache.kafka.clients.KafkaClient;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/** The consumers attached to one cache. It does not keep them alive. Thread-safe. */
public final class Attachments {
  private final FetchService service;
  private final Set<AttachedClient> clients = Collections.newSetFromMap(new WeakHashMap<>());
  private boolean closed;

  public Attachments(FetchService service) {
    this.service = service;
  }

  /** Puts the cache under a consumer, or throws and leaves it untouched. */
  public synchronized void attach(KafkaConsumer<?, ?> consumer) {
    if (closed) {
      throw Failures.closed();
    }
    ConsumerParts parts = ConsumerParts.of(consumer);
    KafkaClient client = parts.client();
    if (!client.active()) {
      throw new IllegalStateException("The consumer is closed");
    }
    if (Proxy.isProxyClass(client.getClass())) {
      throw new IllegalStateException("The consumer is attached to a cache already");
    }
    if (parts.isInUse()) {
      throw new IllegalStateException(
          "The consumer is subscribed or assigned already; attach it before either");
    }
    AttachedClient attached = new AttachedClient(service, parts);
    parts.replaceClient(
        (KafkaClient)
            Proxy.newProxyInstance(
                KafkaClient.class.getClassLoader(), new Class<?>[] {KafkaClient.class}, attached));
    clients.add(attached);
  }

  /** Lets every consumer carry on uncached. */
  public synchronized void close() {
    closed = true;
    clients.forEach(AttachedClient::detach);
    clients.clear();
  }
}
