package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.kafka.core.ConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;

/** The recipe of docs/spring.md, in an application with two listeners on one topic. */
class SpringKafkaTest {
  private static final int RECORDS = 500;
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private final KafkaCluster kafka = KafkaCluster.shared();
  private final Relay relay = kafka.relay();

  @Configuration(proxyBeanMethods = false)
  @EnableKafka
  static class Application {
    @Bean
    RecordCache recordCache() {
      return RecordCache.builder(Map.of()).build();
    }

    @Bean
    ConsumerFactory<String, String> consumerFactory(RecordCache cache, Listeners listeners) {
      var factory = new DefaultKafkaConsumerFactory<String, String>(listeners.settings);
      factory.addPostProcessor(consumer -> cache.attach((KafkaConsumer<String, String>) consumer));
      return factory;
    }

    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory(
        ConsumerFactory<String, String> consumers) {
      var containers = new ConcurrentKafkaListenerContainerFactory<String, String>();
      containers.setConsumerFactory(consumers);
      return containers;
    }
  }

  /** Public for Spring's expressions. */
  public static class Listeners {
    public final String topic;
    final Map<String, Object> settings;
    final List<String> billed = new CopyOnWriteArrayList<>();
    final List<String> shipped = new CopyOnWriteArrayList<>();

    Listeners(String topic, Map<String, Object> settings) {
      this.topic = topic;
      this.settings = settings;
    }

    @KafkaListener(
        id = "billing",
        groupId = "#{__listener.topic}-billing",
        topics = "#{__listener.topic}")
    public void bill(String order) {
      billed.add(order);
    }

    @KafkaListener(
        id = "shipping",
        groupId = "#{__listener.topic}-shipping",
        topics = "#{__listener.topic}",
        autoStartup = "false")
    public void ship(String order) {
      shipped.add(order);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"classic", "consumer"})
  void aSecondListenerReadsWhatTheFirstDownloaded(String protocol) throws Exception {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "order", RECORDS);
    List<String> expected = IntStream.range(0, RECORDS).mapToObj(i -> "order-" + i).toList();
    Map<String, Object> settings = relay.clientConfig();
    settings.put("group.protocol", protocol);
    settings.put("auto.offset.reset", "earliest");
    settings.put("fetch.max.wait.ms", 50);
    settings.put("key.deserializer", StringDeserializer.class);
    settings.put("value.deserializer", StringDeserializer.class);
    Listeners listeners = new Listeners(partition.topic(), settings);
    relay.reset();

    try (var context = new AnnotationConfigApplicationContext()) {
      context.registerBean(Listeners.class, () -> listeners);
      context.register(Application.class);
      context.refresh();
      await().atMost(PATIENCE).until(() -> listeners.billed.size() >= RECORDS);
      long downloaded = relay.traffic().recordBytes();

      context.getBean(KafkaListenerEndpointRegistry.class).getListenerContainer("shipping").start();
      await().atMost(PATIENCE).until(() -> listeners.shipped.size() >= RECORDS);

      assertThat(relay.traffic().recordBytes()).isEqualTo(downloaded).isPositive();
    }
    assertThat(listeners.billed).isEqualTo(expected);
    assertThat(listeners.shipped).isEqualTo(expected);
    var committed = kafka.admin().listConsumerGroupOffsets(partition.topic() + "-shipping");
    assertThat(committed.partitionsToOffsetAndMetadata().get().get(partition).offset())
        .isEqualTo(RECORDS);
  }
}
