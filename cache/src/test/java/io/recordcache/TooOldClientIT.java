package io.recordcache;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The {@code clients} profile runs this alone, on versions of kafka-clients before 3.8. */
@Tag("too-old")
class TooOldClientIT {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void buildingNamesBothVersions(boolean offline) {
    RecordCacheBuilder builder = RecordCache.builder(Map.of()).offline(offline);

    assertThatThrownBy(builder::build)
        .isInstanceOf(UnsupportedOperationException.class)
        .hasMessageContainingAll(System.getProperty("recordcache.clients"), "3.8 to 4.4");
  }
}
