package io.recordcache.pipeline;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.recordcache.testkit.KafkaCluster;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the builders make of a client's settings. */
class ClientConfigsTest {
  private static final String MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule";

  @ParameterizedTest
  @ValueSource(strings = {" required username=\"u\" password=\"\"hunter2\"\";", " hunter2;"})
  void aMalformedJaasEntryIsRefusedWithoutQuotingIt(String rest) {
    Map<String, Object> config = KafkaCluster.shared().clientConfig();
    config.put("group.id", "group");
    config.put("security.protocol", "SASL_PLAINTEXT");
    config.put("sasl.mechanism", "PLAIN");
    config.put("sasl.jaas.config", MODULE + rest);
    for (ThrowingCallable build :
        List.<ThrowingCallable>of(
            RecordWriter.builder(config, "orders")::build,
            Source.builder(config, new StringDeserializer(), new StringDeserializer())
                    .topics("orders")
                ::build)) {
      assertThatThrownBy(build)
          .isInstanceOf(ConfigException.class)
          .hasMessageContaining("sasl.jaas.config")
          .hasMessageNotContaining("hunter2")
          .hasNoCause();
    }
  }
}
