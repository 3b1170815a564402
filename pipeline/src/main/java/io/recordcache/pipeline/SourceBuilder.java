package io.recordcache.pipeline;

import io.recordcache.RecordCache;
import io.recordcache.pipeline.internal.group.GroupMember;
import io.recordcache.pipeline.internal.group.LogInspector;
import io.recordcache.pipeline.internal.group.RecordDecoder;
import io.recordcache.pipeline.internal.group.StartPolicy;
import io.recordcache.pipeline.internal.support.ArgumentChecks;
import io.recordcache.pipeline.internal.support.ClientConfigs;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.jspecify.annotations.Nullable;

/**
 * Builds one {@link Source}. Not thread-safe.
 *
 * @param <K> the type of keys
 * @param <V> the type of values
 */
public final class SourceBuilder<K, V> {
  private final Map<String, Object> config;
  private final RecordDecoder<K, V> decoder;
  private List<String> topics = List.of();
  private @Nullable MarkStore store;
  private @Nullable RecordCache cache;
  private @Nullable ConsumerRebalanceListener listener;
  private boolean ignoreGroupOffsets;
  private boolean earliestIfUnfit;

  SourceBuilder(Map<String, Object> config, RecordDecoder<K, V> decoder) {
    this.config = config;
    this.decoder = decoder;
  }

  /** The topics to subscribe to. Required. */
  public SourceBuilder<K, V> topics(String... topics) {
    return topics(List.of(topics));
  }

  /** As {@link #topics(String...)}. */
  public SourceBuilder<K, V> topics(Collection<String> topics) {
    this.topics = topics.stream().map(ArgumentChecks::topic).toList();
    return this;
  }

  /**
   * Where marks are kept; by default, only in the group's offsets. The source closes the store, and
   * so does a {@link #build} that fails.
   */
  public SourceBuilder<K, V> marks(MarkStore store) {
    this.store = Objects.requireNonNull(store, "store");
    return this;
  }

  /** Fetches through a cache, which stays the caller's to close. */
  public SourceBuilder<K, V> cache(RecordCache cache) {
    this.cache = Objects.requireNonNull(cache, "cache");
    return this;
  }

  /**
   * Hears of assignments after their marks are applied, and of revocations before marks are saved,
   * so it can flush its work and {@linkplain Source#mark mark} it.
   */
  public SourceBuilder<K, V> listener(ConsumerRebalanceListener listener) {
    this.listener = Objects.requireNonNull(listener, "listener");
    return this;
  }

  /**
   * Starts a partition without a stored mark from {@code auto.offset.reset}, which then defaults to
   * {@code earliest}, whatever the group's offset is. For a rebuild from empty tables. Needs {@link
   * #marks}.
   */
  public SourceBuilder<K, V> ignoreGroupOffsets() {
    this.ignoreGroupOffsets = true;
    return this;
  }

  /** Goes on from the earliest offset, with a warning, instead of {@link UnfitMarkException}. */
  public SourceBuilder<K, V> earliestIfUnfit() {
    this.earliestIfUnfit = true;
    return this;
  }

  /**
   * Creates the source. It joins its group when it is first polled.
   *
   * @throws IllegalArgumentException if there is no topic or {@code group.id}, or auto-commit is on
   */
  public Source<K, V> build() {
    Deque<AutoCloseable> opened = new ArrayDeque<>();
    if (store != null) {
      opened.push(store);
    }
    try {
      check();
      String reset =
          ClientConfigs.text(
              config,
              ConsumerConfig.AUTO_OFFSET_RESET_CONFIG,
              ignoreGroupOffsets ? "earliest" : "latest");
      StartPolicy policy =
          new StartPolicy(
              StartPolicy.parseReset(reset),
              ignoreGroupOffsets,
              earliestIfUnfit,
              UnfitMarkException::new);
      Map<String, Object> settings = consumerSettings();
      KafkaConsumer<byte[], byte[]> consumer =
          ClientConfigs.client(
              () ->
                  new KafkaConsumer<>(
                      settings, new ByteArrayDeserializer(), new ByteArrayDeserializer()));
      opened.push(consumer);
      if (cache != null) {
        cache.attach(consumer);
      }
      String isolation = ClientConfigs.text(settings, ConsumerConfig.ISOLATION_LEVEL_CONFIG, "");
      LogInspector inspector =
          new LogInspector(
              ClientConfigs.admin(config),
              IsolationLevel.valueOf(isolation.toUpperCase(Locale.ROOT)));
      opened.push(inspector);
      boolean intercepted = config.get(ConsumerConfig.INTERCEPTOR_CLASSES_CONFIG) != null;
      GroupMember member = new GroupMember(consumer, inspector, store, policy, topics, intercepted);
      if (listener != null) {
        member.addListener(listener);
      }
      return new Source<>(
          member,
          decoder,
          ClientConfigs.number(config, ConsumerConfig.MAX_POLL_RECORDS_CONFIG, 500));
    } catch (RuntimeException e) {
      for (AutoCloseable resource : opened) {
        try {
          resource.close();
        } catch (Exception another) {
          e.addSuppressed(another);
        }
      }
      throw e;
    }
  }

  private void check() {
    if (topics.isEmpty()) {
      throw new IllegalArgumentException("a source needs topics(...)");
    }
    if (ClientConfigs.text(config, ConsumerConfig.GROUP_ID_CONFIG, "").isEmpty()) {
      throw new IllegalArgumentException("a source needs a group.id");
    }
    if (!ClientConfigs.text(config, ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, "false")
        .equalsIgnoreCase("false")) {
      throw new IllegalArgumentException(
          "enable.auto.commit must be false: it commits what was fetched, processed or not");
    }
    if (ignoreGroupOffsets && store == null) {
      throw new IllegalArgumentException(
          "ignoreGroupOffsets() needs marks(...), or every rebalance would start over");
    }
  }

  private Map<String, Object> consumerSettings() {
    Map<String, Object> settings = new HashMap<>(config);
    settings.put(ConsumerConfig.ENABLE_AUTO_COMMIT_CONFIG, false);
    settings.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");
    settings.putIfAbsent(ConsumerConfig.ISOLATION_LEVEL_CONFIG, "read_committed");
    settings.putIfAbsent(ConsumerConfig.ALLOW_AUTO_CREATE_TOPICS_CONFIG, false);
    return settings;
  }
}
