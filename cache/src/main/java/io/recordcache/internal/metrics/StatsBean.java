package io.recordcache.internal.metrics;

import io.recordcache.CacheStats;
import io.recordcache.TableStatus;
import java.lang.management.ManagementFactory;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import javax.management.Attribute;
import javax.management.AttributeList;
import javax.management.AttributeNotFoundException;
import javax.management.DynamicMBean;
import javax.management.InstanceAlreadyExistsException;
import javax.management.JMException;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanInfo;
import javax.management.ObjectName;
import javax.management.ReflectionException;
import org.apache.kafka.clients.CommonClientConfigs;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A cache's or a table's figures as a read-only MBean. A failure of JMX is logged, and spares the
 * cache.
 */
public final class StatsBean<S> implements DynamicMBean, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StatsBean.class);
  private static final String DEFAULT_NAME = "recordcache";

  private final ObjectName name;
  private final Map<String, Statistic<S>> figures = new LinkedHashMap<>();
  private final Supplier<S> stats;

  private StatsBean(ObjectName name, List<Statistic<S>> all, Supplier<S> stats) {
    this.name = name;
    this.stats = stats;
    all.forEach(figure -> figures.put(figure.attribute(), figure));
  }

  /**
   * Registers a bean named after the {@code client.id}, with -2, -3 and so on if that is taken.
   *
   * @return null if JMX refused
   */
  public static @Nullable StatsBean<CacheStats> register(
      Map<String, ?> config, Supplier<CacheStats> stats) {
    String clientId =
        Objects.toString(config.get(CommonClientConfigs.CLIENT_ID_CONFIG), "").strip();
    String wanted = clientId.isEmpty() ? DEFAULT_NAME : clientId;
    return register("type=RecordCache,name=", wanted, Statistic.OF_CACHE, stats);
  }

  /** Registers a bean for a table of this bean's cache, named likewise after its topic. */
  public @Nullable StatsBean<TableStatus> registerTable(
      String topic, Supplier<TableStatus> status) {
    return register(
        "type=RecordTable,name=" + name.getKeyProperty("name") + ",topic=",
        topic,
        Statistic.OF_TABLE,
        status);
  }

  private static <S> @Nullable StatsBean<S> register(
      String prefix, String wanted, List<Statistic<S>> all, Supplier<S> stats) {
    for (int number = 1; ; number++) {
      try {
        StatsBean<S> bean =
            new StatsBean<>(
                objectName(prefix, number == 1 ? wanted : wanted + "-" + number), all, stats);
        ManagementFactory.getPlatformMBeanServer().registerMBean(bean, bean.name);
        return bean;
      } catch (InstanceAlreadyExistsException taken) {
        LOG.debug("The MBean {} is taken", taken.getMessage());
      } catch (JMException | RuntimeException e) {
        LOG.warn("The statistics of {} cannot be published over JMX", wanted, e);
        return null;
      }
    }
  }

  private static ObjectName objectName(String prefix, String name) throws JMException {
    String value = name.matches("[\\w.-]+") ? name : ObjectName.quote(name);
    return new ObjectName("io.recordcache:" + prefix + value);
  }

  /** Unregisters the bean. Call it once: after that, the name may be another cache's. */
  @Override
  public void close() {
    try {
      ManagementFactory.getPlatformMBeanServer().unregisterMBean(name);
    } catch (JMException | RuntimeException e) {
      LOG.warn("The MBean {} cannot be unregistered", name, e);
    }
  }

  @Override
  public Object getAttribute(String attribute) throws AttributeNotFoundException {
    Statistic<S> statistic = figures.get(attribute);
    if (statistic == null) {
      throw new AttributeNotFoundException(name + " has no attribute " + attribute);
    }
    return statistic.value().applyAsLong(stats.get());
  }

  /** Reads them all from one snapshot. */
  @Override
  public AttributeList getAttributes(String[] attributes) {
    S snapshot = stats.get();
    AttributeList values = new AttributeList();
    for (String attribute : attributes) {
      Statistic<S> statistic = figures.get(attribute);
      if (statistic != null) {
        values.add(new Attribute(attribute, statistic.value().applyAsLong(snapshot)));
      }
    }
    return values;
  }

  @Override
  public void setAttribute(Attribute attribute) throws AttributeNotFoundException {
    throw new AttributeNotFoundException(name + " has no writable attribute");
  }

  @Override
  public AttributeList setAttributes(AttributeList attributes) {
    return new AttributeList();
  }

  @Override
  public Object invoke(String operation, Object[] arguments, String[] signature)
      throws ReflectionException {
    throw new ReflectionException(new NoSuchMethodException(operation));
  }

  @Override
  public MBeanInfo getMBeanInfo() {
    MBeanAttributeInfo[] attributes =
        figures.values().stream()
            .map(
                s ->
                    new MBeanAttributeInfo(
                        s.attribute(), "long", s.description(), true, false, false))
            .toArray(MBeanAttributeInfo[]::new);
    return new MBeanInfo(
        StatsBean.class.getName(),
        "Figures of a record cache or table",
        attributes,
        null,
        null,
        null);
  }
}
