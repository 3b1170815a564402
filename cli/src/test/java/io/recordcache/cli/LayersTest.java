package io.recordcache.cli;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.recordcache.internal.cursor.HeaderNames;
import io.recordcache.internal.security.Translation;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.internal.stored.Inventory;
import io.recordcache.internal.stored.StoredCluster;
import io.recordcache.storage.internal.disk.DirectoryFiles;
import io.recordcache.storage.internal.disk.DiskCheck;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.Test;

/** Holds the command's layout, and what it may use of the core and of Kafka. */
class LayersTest {
  private static final JavaClasses MODULE =
      new ClassFileImporter()
          .importUrl(Main.class.getProtectionDomain().getCodeSource().getLocation());

  @Test
  void aPackageUsesOnlyThoseBelowIt() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .ensureAllClassesAreContainedInArchitecture()
        .layer("main")
        .definedBy("io.recordcache.cli")
        .layer("command")
        .definedBy("io.recordcache.cli.internal.command..")
        .layer("directory")
        .definedBy("io.recordcache.cli.internal.directory")
        .layer("input")
        .definedBy("io.recordcache.cli.internal.input")
        .layer("output")
        .definedBy("io.recordcache.cli.internal.output")
        .layer("console")
        .definedBy("io.recordcache.cli.internal.console")
        .whereLayer("main")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("command")
        .mayOnlyBeAccessedByLayers("main")
        .whereLayer("directory")
        .mayOnlyAccessLayers("input", "console")
        .whereLayer("input")
        .mayOnlyAccessLayers("console")
        .whereLayer("output")
        .mayOnlyAccessLayers("console")
        .whereLayer("console")
        .mayNotAccessAnyLayer()
        .check(MODULE);
  }

  @Test
  void packagesFormNoCycle() {
    slices().matching("io.recordcache.(**)").should().beFreeOfCycles().check(MODULE);
  }

  @Test
  void onlyKafkasApiIsUsed() {
    noClasses()
        .should()
        .dependOnClassesThat(
            resideInAPackage("org.apache.kafka..")
                .and(
                    not(
                        resideInAnyPackage(
                            "org.apache.kafka.clients.consumer",
                            "org.apache.kafka.clients.producer",
                            "org.apache.kafka.common",
                            "org.apache.kafka.common.config..",
                            "org.apache.kafka.common.errors",
                            "org.apache.kafka.common.header",
                            "org.apache.kafka.common.serialization")))
                .and(not(belongToAnyOf(TimestampType.class))))
        .check(MODULE);
  }

  @Test
  void theCoresInternalsAreReachedThroughNamedClasses() {
    noClasses()
        .should()
        .dependOnClassesThat(
            resideInAnyPackage("io.recordcache.internal..", "io.recordcache.storage.internal..")
                .and(
                    not(
                        belongToAnyOf(
                            FetchService.class,
                            Inventory.class,
                            StoredCluster.class,
                            HeaderNames.class,
                            Translation.class,
                            DirectoryFiles.class,
                            DiskCheck.class))))
        .check(MODULE);
  }
}
