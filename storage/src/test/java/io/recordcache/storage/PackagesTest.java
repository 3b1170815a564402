package io.recordcache.storage;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class PackagesTest {
  private static final String INTERNAL = "io.recordcache.storage.internal";
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.recordcache.storage");

  @Test
  void theKindsOfStorageDoNotKnowEachOther() {
    slices().matching(INTERNAL + ".(*)..").should().notDependOnEachOther().check(CLASSES);
  }

  @Test
  void whatTheyShareKnowsNoneOfThem() {
    noClasses()
        .that()
        .resideInAPackage(INTERNAL)
        .should()
        .dependOnClassesThat()
        .resideInAPackage(INTERNAL + ".*..")
        .check(CLASSES);
  }

  @Test
  void nothingUsesKafka() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAPackage("org.apache.kafka..")
        .check(CLASSES);
  }
}
