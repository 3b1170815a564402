package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.net.URL;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import net.jpountz.lz4.LZ4Factory;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Each run of the {@code clients} profile tests what it says it does. */
@Tag("clients")
class PackagedJarIT {
  @Test
  void theLibraryComesFromItsJars() throws IOException {
    assertThat(copiesOf(RecordCache.class))
        .singleElement()
        .asString()
        .containsPattern("/recordcache-[0-9][^/]*\\.jar!/");
    assertThat(copiesOf(RecordStorage.class))
        .singleElement()
        .asString()
        .containsPattern("/recordcache-storage-[0-9][^/]*\\.jar!/");
  }

  @Test
  void theOnlyClientIsTheIntendedVersion() throws IOException {
    assertThat(copiesOf(KafkaConsumer.class))
        .singleElement()
        .asString()
        .contains("/kafka-clients-" + System.getProperty("recordcache.clients") + ".jar!/");
  }

  @Test
  void theAbandonedTwinOfLz4IsAbsent() throws IOException {
    assertThat(copiesOf(LZ4Factory.class)).singleElement().asString().contains("/at/yawk/lz4/");
  }

  @Test
  void theJdkIsTheIntendedOne() throws IOException {
    assertThat(Path.of(System.getProperty("java.home")).toRealPath())
        .isEqualTo(Path.of(System.getProperty("recordcache.jdk")).toRealPath());
  }

  private static List<URL> copiesOf(Class<?> type) throws IOException {
    return Collections.list(
        type.getClassLoader().getResources(type.getName().replace('.', '/') + ".class"));
  }
}
