package io.recordcache;

import io.recordcache.testkit.KafkaCluster;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestClassOrder;

/** Runs all that needs three brokers on one cluster, which is slow to start. */
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
@Tag("slow")
class ThreeBrokersTest {
  private static KafkaCluster kafka;

  @BeforeAll
  static void start() {
    kafka = KafkaCluster.builder().brokers(3).racks().start();
  }

  @AfterAll
  static void stop() {
    kafka.close();
  }

  @Nested
  @Order(1)
  class UncleanElection extends UncleanElectionCases {
    UncleanElection() {
      super(ThreeBrokersTest.kafka);
    }
  }

  @Nested
  @Order(2)
  class RollingRestart extends RollingRestartCases {
    RollingRestart() {
      super(ThreeBrokersTest.kafka);
    }
  }

  @Nested
  @Order(3)
  class QueryFaults extends QueryFaultCases {
    QueryFaults() {
      super(ThreeBrokersTest.kafka);
    }
  }

  @Nested
  @Order(4)
  class TableLeaders extends TableLeaderCases {
    TableLeaders() {
      super(ThreeBrokersTest.kafka);
    }
  }

  @Nested
  @Order(5)
  class UnevenCleaning extends UnevenCleaningCases {
    UnevenCleaning() {
      super(ThreeBrokersTest.kafka);
    }
  }

  /** This and the next come last, since their thousand partitions would slow every restart. */
  @Nested
  @Order(6)
  class Routing extends RoutingCases {
    Routing() {
      super(ThreeBrokersTest.kafka);
    }
  }

  @Nested
  @Tag("soak")
  @Order(7)
  class WideQuery extends WideQueryCases {
    WideQuery() {
      super(ThreeBrokersTest.kafka);
    }
  }
}
