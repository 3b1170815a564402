package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.recordcache.internal.metrics.Statistic;
import io.recordcache.micrometer.RecordCacheMetrics;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Topics;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import javax.management.Attribute;
import javax.management.AttributeNotFoundException;
import javax.management.JMException;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigException;
import org.junit.jupiter.api.Test;

/** A cache's statistics as JMX and Micrometer show them. */
class StatisticsTest {
  private static final MBeanServer JMX = ManagementFactory.getPlatformMBeanServer();
  private static final long LIMIT = 1 << 20;

  private final KafkaCluster kafka = KafkaCluster.shared();
  private final String id = Topics.uniqueName("statistics");
  private final MeterRegistry registry = new SimpleMeterRegistry();

  @Test
  void everyFigureIsPublishedUnderItsOwnName() throws ReflectiveOperationException {
    CacheStats stats = new CacheStats(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    Map<String, Object> figures = new HashMap<>();
    for (Method method : CacheStats.class.getDeclaredMethods()) {
      if (method.getReturnType() == long.class) {
        String name = method.getName();
        figures.put(
            Character.toUpperCase(name.charAt(0)) + name.substring(1), method.invoke(stats));
      }
    }

    Map<String, Object> published = new HashMap<>();
    Statistic.OF_CACHE.forEach(s -> published.put(s.attribute(), s.value().applyAsLong(stats)));

    assertThat(published).isEqualTo(figures);
    assertThat(Statistic.OF_CACHE).extracting(Statistic::meter).doesNotHaveDuplicates();
  }

  @Test
  void theBeanFollowsTheCacheAndGoesWithIt() throws JMException {
    try (RecordCache cache = builder(id, LIMIT).build()) {
      assertThat(JMX.getAttribute(bean(id), "Hits")).isEqualTo(0L);
      CacheStats stats = missAndHit(cache);

      assertThat(attributes(bean(id)))
          .hasSameSizeAs(Statistic.OF_CACHE)
          .containsEntry("Hits", stats.hits())
          .containsEntry("BytesFromBrokers", stats.bytesFromBrokers())
          .containsEntry("MaxBytes", LIMIT);
      assertThatThrownBy(() -> JMX.getAttribute(bean(id), "Luck"))
          .isInstanceOf(AttributeNotFoundException.class);
      assertThatThrownBy(() -> JMX.setAttribute(bean(id), new Attribute("Hits", 0L)))
          .isInstanceOf(AttributeNotFoundException.class);
    }
    assertThat(JMX.isRegistered(bean(id))).isFalse();
  }

  @Test
  void cachesOfOneNameDoNotCollide() throws JMException {
    RecordCache first = builder(id, LIMIT).build();
    try (first;
        RecordCache second = builder(id, 2 * LIMIT).build()) {
      assertThat(JMX.getAttribute(bean(id), "MaxBytes")).isEqualTo(LIMIT);

      first.close();
      try (RecordCache third = builder(id, 3 * LIMIT).build()) {
        first.close();
        assertThat(JMX.getAttribute(bean(id), "MaxBytes")).isEqualTo(third.stats().maxBytes());
        assertThat(JMX.getAttribute(bean(id + "-2"), "MaxBytes"))
            .isEqualTo(second.stats().maxBytes());
      }
    }
    assertThat(JMX.queryNames(bean(id + "*"), null)).isEmpty();
  }

  @Test
  void anyClientIdOrNoneMakesAName() throws JMException {
    String awkward = id + ":a=b,\"*\"";
    Set<ObjectName> before = JMX.queryNames(bean("recordcache*"), null);

    try (RecordCache named = builder(awkward, LIMIT).build();
        RecordCache unnamed = builder(null, 2 * LIMIT).build()) {
      assertThat(JMX.getAttribute(bean(ObjectName.quote(awkward)), "MaxBytes"))
          .isEqualTo(named.stats().maxBytes());
      Set<ObjectName> added = JMX.queryNames(bean("recordcache*"), null);
      added.removeAll(before);
      assertThat(added).hasSize(1);
      assertThat(JMX.getAttribute(added.iterator().next(), "MaxBytes"))
          .isEqualTo(unnamed.stats().maxBytes());
    }
  }

  @Test
  void thereIsNoBeanIfJmxIsOffOrTheBuildFails() throws JMException {
    try (RecordCache cache = builder(id, LIMIT).jmx(false).build()) {
      assertThatThrownBy(
              RecordCache.builder(Map.of("client.id", id, "bootstrap.servers", "no port"))::build)
          .isInstanceOf(ConfigException.class);

      assertThat(JMX.isRegistered(bean(id))).isFalse();
      assertThat(cache.stats().maxBytes()).isEqualTo(LIMIT);
    }
  }

  @Test
  void metersFollowEachCacheUntilTheirBinderIsClosed() {
    try (RecordCache busy = builder(id, LIMIT).build();
        RecordCache idle = builder(id, 2 * LIMIT).build();
        RecordCacheMetrics idleMetrics = new RecordCacheMetrics(idle, "idle")) {
      idleMetrics.bindTo(registry);
      try (RecordCacheMetrics busyMetrics = new RecordCacheMetrics(busy, "busy")) {
        busyMetrics.bindTo(registry);
        CacheStats stats = missAndHit(busy);

        assertThat(counter("hits", "busy").count()).isEqualTo((double) stats.hits());
        assertThat(counter("hits", "busy").getId().getBaseUnit()).isNull();
        assertThat(
                registry
                    .get("recordcache.downloaded")
                    .tag("cache", "busy")
                    .functionCounters()
                    .stream()
                    .mapToDouble(FunctionCounter::count)
                    .sum())
            .isEqualTo((double) stats.bytesFromBrokers());
        assertThat(counter("downloaded", "busy").getId().getBaseUnit()).isEqualTo("bytes");
        assertThat(counter("hits", "idle").count()).isZero();
      }

      assertThat(registry.getMeters()).hasSameSizeAs(Statistic.OF_CACHE);
      assertThat(registry.get("recordcache.limit").tag("cache", "idle").gauge().value())
          .isEqualTo(2.0 * LIMIT);
    }
    assertThat(registry.getMeters()).extracting(Meter::getId).isEmpty();
  }

  private RecordCacheBuilder builder(String clientId, long maxBytes) {
    Map<String, Object> config = kafka.clientConfig();
    config.put("client.id", clientId);
    return RecordCache.builder(config).storage(RecordStorage.inMemory(maxBytes));
  }

  private CacheStats missAndHit(RecordCache cache) {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "value", 3);
    assertThat(cache.warm(partition, 0, 3).isComplete()).isTrue();
    assertThat(cache.get(partition, 1)).isPresent();
    CacheStats stats = cache.stats();
    assertThat(stats.hits()).isPositive();
    assertThat(stats.bytesFromBrokers()).isPositive();
    return stats;
  }

  private FunctionCounter counter(String name, String cache) {
    return registry.get("recordcache." + name).tag("cache", cache).functionCounter();
  }

  private static ObjectName bean(String name) throws JMException {
    return new ObjectName("io.recordcache:type=RecordCache,name=" + name);
  }

  private static Map<String, Object> attributes(ObjectName bean) throws JMException {
    String[] names =
        Arrays.stream(JMX.getMBeanInfo(bean).getAttributes())
            .map(MBeanAttributeInfo::getName)
            .toArray(String[]::new);
    Map<String, Object> values = new HashMap<>();
    JMX.getAttributes(bean, names).asList().forEach(a -> values.put(a.getName(), a.getValue()));
    return values;
  }
}
