package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.KafkaCluster;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestClassOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/**
 * Runs the core of the library on a broker with tiered storage, quotas and no slots for fetch
 * sessions. The {@code clients} profile repeats it on the oldest broker and the oldest client.
 */
@Tag("core")
@Timeout(300)
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
@Tag("slow")
class TieredBrokerTest {
  private static KafkaCluster kafka;
  private static TieredStorageCases.Logs logs;

  @BeforeAll
  static void start() {
    kafka =
        KafkaCluster.builder()
            .tiered()
            .relayHost(1, AdvertisedAddressCases.UNKNOWN_HOST)
            .setting("max.incremental.fetch.session.cache.slots", 0)
            .start();
    logs = TieredStorageCases.Logs.write(kafka);
  }

  @AfterAll
  static void stop() {
    kafka.close();
  }

  @Test
  @EnabledIfSystemProperty(named = "recordcache.broker.classpath", matches = ".+")
  void theOldestBrokerIsKafka37() throws Exception {
    var features = kafka.admin().describeFeatures().featureMetadata().get().finalizedFeatures();

    assertThat(features.get("metadata.version").maxVersionLevel())
        .as("the level of 3.7-IV4")
        .isEqualTo((short) 19);
  }

  @Nested
  @Order(1)
  class Quota extends QuotaCases {
    Quota() {
      super(TieredBrokerTest.kafka);
    }
  }

  @Nested
  @Order(2)
  class AdvertisedAddress extends AdvertisedAddressCases {
    AdvertisedAddress() {
      super(TieredBrokerTest.kafka);
    }
  }

  /** Last, so that the others run while its logs move to tiered storage. */
  @Nested
  @Order(3)
  class TieredStorage extends TieredStorageCases {
    TieredStorage() {
      super(TieredBrokerTest.kafka, TieredBrokerTest.logs);
    }
  }
}
