package io.recordcache.internal;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.recordcache.AbortedTransaction;
import io.recordcache.CacheStats;
import io.recordcache.FetchQuery;
import io.recordcache.NotCachedException;
import io.recordcache.OffsetRange;
import io.recordcache.ReadQuery;
import io.recordcache.RecordAddress;
import io.recordcache.RecordCache;
import io.recordcache.RecordReader;
import io.recordcache.RecordTable;
import io.recordcache.TableStatus;
import io.recordcache.storage.internal.BatchHeader;
import io.recordcache.storage.internal.TimeLimited;
import io.recordcache.storage.internal.Uninterruptibly;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Holds the layout that docs/architecture.md describes. */
class LayersTest {
  /**
   * The packages under {@code internal}, from the top. Those of one layer do not use each other.
   */
  private static final List<List<String>> LAYERS =
      List.of(
          List.of("query", "table"),
          List.of("read", "attach", "client", "metrics", "security"),
          List.of("connection", "serve"),
          List.of("wire"),
          List.of("fetch"),
          List.of("pages"),
          List.of("cursor"),
          List.of("codec"),
          List.of("stored"),
          List.of("session"),
          List.of("transport", "failure"),
          List.of("log", "memory"));

  /** The public types that internal code takes, returns or implements. */
  private static final DescribedPredicate<JavaClass> VOCABULARY =
      belongToAnyOf(
          AbortedTransaction.class,
          CacheStats.class,
          FetchQuery.class,
          NotCachedException.class,
          OffsetRange.class,
          ReadQuery.class,
          RecordAddress.class,
          RecordReader.class,
          RecordTable.class,
          TableStatus.class);

  /**
   * What Kafka documents as API, and the two classes that a {@code ConsumerRecord} is made with.
   */
  private static final DescribedPredicate<JavaClass> KAFKA_API =
      resideInAnyPackage(
              "org.apache.kafka.clients.admin",
              "org.apache.kafka.clients.consumer",
              "org.apache.kafka.clients.producer",
              "org.apache.kafka.common",
              "org.apache.kafka.common.config..",
              "org.apache.kafka.common.errors",
              "org.apache.kafka.common.header",
              "org.apache.kafka.common.security.auth",
              "org.apache.kafka.common.serialization",
              "org.apache.kafka.streams")
          .or(belongToAnyOf(RecordHeaders.class, TimestampType.class));

  private static JavaClasses module;

  @BeforeAll
  static void importModule() {
    module =
        new ClassFileImporter()
            .importUrl(RecordCache.class.getProtectionDomain().getCodeSource().getLocation());
  }

  @AfterAll
  static void forgetModule() {
    module = null;
  }

  @Test
  void everyInternalPackageHasALayer() {
    classes()
        .that()
        .resideInAPackage("io.recordcache.internal..")
        .should()
        .resideInAnyPackage(packages(LAYERS))
        .check(module);
  }

  @Test
  void aPackageUsesOnlyThoseBelowIt() {
    for (int layer = 0; layer < LAYERS.size(); layer++) {
      String[] notBelow = packages(LAYERS.subList(0, layer + 1));
      for (String own : packages(LAYERS.subList(layer, layer + 1))) {
        noClasses()
            .that()
            .resideInAPackage(own)
            .should()
            .dependOnClassesThat(resideInAnyPackage(notBelow).and(not(resideInAPackage(own))))
            .check(module);
      }
    }
  }

  @Test
  void aPartOfTheFetchCacheUsesOnlyThoseBelowIt() {
    String[] fromTheTop =
        Stream.of("", ".longpoll", ".download", ".lease", ".compaction")
            .map(name -> "io.recordcache.internal.fetch" + name)
            .toArray(String[]::new);
    classes()
        .that()
        .resideInAPackage("io.recordcache.internal.fetch..")
        .should()
        .resideInAnyPackage(fromTheTop)
        .check(module);
    for (int part = 1; part < fromTheTop.length; part++) {
      noClasses()
          .that()
          .resideInAPackage(fromTheTop[part])
          .should()
          .dependOnClassesThat()
          .resideInAnyPackage(Arrays.copyOf(fromTheTop, part))
          .check(module);
    }
  }

  @Test
  void attachedConsumersReachTheFetchCacheOnlyThroughServe() {
    noClasses()
        .that()
        .resideInAPackage("io.recordcache.internal.attach")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("io.recordcache.internal.fetch..")
        .check(module);
  }

  @Test
  void internalPackagesFormNoCycle() {
    slices().matching("io.recordcache.internal.(**)").should().beFreeOfCycles().check(module);
  }

  @Test
  void internalCodeUsesNoEntryPoint() {
    noClasses()
        .that()
        .resideInAPackage("io.recordcache.internal..")
        .should()
        .dependOnClassesThat(
            resideInAnyPackage(
                    "io.recordcache", "io.recordcache.micrometer", "io.recordcache.streams")
                .and(not(VOCABULARY)))
        .check(module);
  }

  @Test
  void kafkasInternalsStayInFivePackages() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            packages(List.of(List.of("wire", "connection", "serve", "client", "attach"))))
        .should()
        .dependOnClassesThat(resideInAPackage("org.apache.kafka..").and(not(KAFKA_API)))
        .check(module);
  }

  @Test
  void theStoragesInternalsAreReachedThroughNamedClasses() {
    noClasses()
        .should()
        .dependOnClassesThat(
            resideInAPackage("io.recordcache.storage.internal..")
                .and(
                    not(
                        belongToAnyOf(
                            BatchHeader.class, TimeLimited.class, Uninterruptibly.class))))
        .check(module);
  }

  private static String[] packages(List<List<String>> layers) {
    return layers.stream()
        .flatMap(List::stream)
        .map(name -> "io.recordcache.internal." + name + "..")
        .toArray(String[]::new);
  }
}
