package io.recordcache.pipeline;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.Test;

/**
 * The module's layers. The public package holds two of them: the entry points, which stand on the
 * internal packages, and the values and callbacks, on which the internal packages stand.
 */
class ArchitectureTest {
  private static final String API = "io.recordcache.pipeline";
  private static final String INTERNAL = API + ".internal..";
  private static final String SUPPORT = API + ".internal.support";
  private static final String WRITE = API + ".internal.write";
  private static final String GROUP = API + ".internal.group";
  private static final String ROUNDS = API + ".internal.rounds";

  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages(API);

  private static final DescribedPredicate<JavaClass> ENTRY_POINTS =
      belongToAnyOf(
          RecordWriter.class,
          RecordWriterBuilder.class,
          WriterStats.class,
          Source.class,
          SourceBuilder.class,
          VirtualPartitions.class,
          VirtualPartitionsBuilder.class,
          JdbcMarkStore.class);

  @Test
  void internalPackagesHaveNoCycle() {
    slices().matching(API + ".internal.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @Test
  void eachInternalPackageUsesOnlyThoseBelowIt() {
    usesOnly(ROUNDS, API, GROUP, SUPPORT);
    usesOnly(GROUP, API, SUPPORT);
    usesOnly(WRITE, API, SUPPORT);
    usesOnly(SUPPORT);
  }

  private static void usesOnly(String user, String... used) {
    noClasses()
        .that()
        .resideInAPackage(user)
        .should()
        .dependOnClassesThat(
            resideInAPackage(API + "..")
                .and(not(resideInAPackage(user)))
                .and(not(resideInAnyPackage(used))))
        .check(CLASSES);
  }

  @Test
  void noInternalClassUsesAnEntryPoint() {
    noClasses()
        .that()
        .resideInAPackage(INTERNAL)
        .should()
        .dependOnClassesThat(ENTRY_POINTS)
        .check(CLASSES);
  }

  /** A mark hides its tenure from users, and {@link MarkStore} has the factories of the stores. */
  @Test
  void valuesAndCallbacksReachUpOnlyWhereTheyMust() {
    DescribedPredicate<JavaClass> above = resideInAnyPackage(WRITE, GROUP, ROUNDS).or(ENTRY_POINTS);
    assertThat(
            CLASSES.that(resideInAPackage(API).and(not(ENTRY_POINTS))).stream()
                .flatMap(value -> value.getDirectDependenciesFromSelf().stream())
                .filter(use -> above.test(use.getTargetClass()))
                .map(ArchitectureTest::names))
        .containsOnly(
            "Mark > Tenure",
            "Mark > TenureMark",
            "MarkStore > InMemoryMarkStore",
            "MarkStore > FileMarkStore",
            "MarkStore > JdbcMarkStore");
  }

  private static String names(Dependency use) {
    return use.getOriginClass().getSimpleName() + " > " + use.getTargetClass().getSimpleName();
  }

  @Test
  void noPublicSignatureShowsAnInternalType() {
    assertThat(
            CLASSES.that(resideInAPackage(API)).stream()
                .flatMap(type -> type.getMembers().stream())
                .filter(member -> member.getModifiers().contains(JavaModifier.PUBLIC))
                .filter(
                    member ->
                        member.getAllInvolvedRawTypes().stream()
                            .anyMatch(resideInAPackage(INTERNAL)))
                .map(JavaMember::getFullName))
        .isEmpty();
  }

  @Test
  void usesOnlyThePublicApiOfTheCoreAndOfKafka() {
    DescribedPredicate<JavaClass> core =
        resideInAPackage("io.recordcache..")
            .and(not(resideInAnyPackage("io.recordcache", API + "..")));
    DescribedPredicate<JavaClass> kafkaApi =
        resideInAnyPackage(
                "org.apache.kafka.clients.admin",
                "org.apache.kafka.clients.consumer",
                "org.apache.kafka.clients.producer",
                "org.apache.kafka.common",
                "org.apache.kafka.common.config",
                "org.apache.kafka.common.errors",
                "org.apache.kafka.common.header",
                "org.apache.kafka.common.serialization")
            .or(belongToAnyOf(TimestampType.class));
    noClasses()
        .should()
        .dependOnClassesThat(core.or(resideInAPackage("org.apache.kafka..").and(not(kafkaApi))))
        .check(CLASSES);
  }
}
