package io.recordcache.internal.table;

import io.recordcache.RecordTable;
import io.recordcache.TableStatus;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.read.AsyncLookups;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** A cache's open tables. Those of one topic share an index, until the last closes. Thread-safe. */
public final class Tables {
  /** Makes a topic's status known to monitoring. */
  public interface Publisher {
    /** Returns what ends that. */
    Runnable publish(String topic, Supplier<TableStatus> status);
  }

  private final AsyncLookups asyncLookups;
  private final Publisher publisher;
  private final TableContext context;
  private final ThreadFactory threads;
  private final Executor callbacks;

  // Guarded by this.
  private final Map<OpenTable<?, ?>, SharedTable> open = new HashMap<>();

  /** Includes those that are still saving their index, for which {@link #close} waits too. */
  private final Set<SharedTable> running = new HashSet<>();

  private boolean closed;

  /** Makes a thread for each topic that has a table. Users' futures complete on the executor. */
  public Tables(
      TableContext context,
      ThreadFactory threads,
      Executor callbacks,
      AsyncLookups asyncLookups,
      Publisher publisher) {
    this.asyncLookups = asyncLookups;
    this.publisher = publisher;
    this.context = context;
    this.threads = threads;
    this.callbacks = callbacks;
  }

  public synchronized <K, V> RecordTable<K, V> open(
      String topic,
      Function<K, byte @Nullable []> serializer,
      Function<ConsumerRecord<byte[], byte[]>, ConsumerRecord<K, V>> deserializers) {
    Objects.requireNonNull(topic, "topic");
    if (closed) {
      throw Failures.closed();
    }
    SharedTable shared =
        open.values().stream()
            .filter(each -> each.topic().equals(topic) && !each.hasFailed())
            .findAny()
            .orElseGet(() -> start(topic));
    OpenTable<K, V> table = shared.open(this, serializer, deserializers);
    open.put(table, shared);
    return table;
  }

  private SharedTable start(String topic) {
    SharedTable shared =
        new SharedTable(context, topic, threads, callbacks, asyncLookups, publisher);
    shared.start();
    running.add(shared);
    return shared;
  }

  void release(OpenTable<?, ?> table) {
    SharedTable shared;
    synchronized (this) {
      shared = open.remove(table);
      if (shared == null || open.containsValue(shared)) {
        return;
      }
    }
    shared.close();
    synchronized (this) {
      running.remove(shared);
    }
  }

  /** Has a topic's index built anew. Call it before the topic's batches are invalidated. */
  public synchronized void invalidate(String topic) {
    running.stream().filter(each -> each.topic().equals(topic)).forEach(SharedTable::invalidate);
  }

  public void close() {
    List<OpenTable<?, ?>> tables;
    List<SharedTable> shared;
    synchronized (this) {
      closed = true;
      tables = List.copyOf(open.keySet());
      shared = List.copyOf(running);
    }
    tables.forEach(OpenTable::close);
    shared.forEach(SharedTable::close);
  }
}
