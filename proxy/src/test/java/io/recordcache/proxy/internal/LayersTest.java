package io.recordcache.proxy.internal;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.lang.syntax.ArchRuleDefinition;
import com.tngtech.archunit.library.Architectures;
import io.recordcache.internal.memory.MemoryAccount;
import io.recordcache.internal.memory.Reservation;
import io.recordcache.internal.memory.Share;
import io.recordcache.internal.serve.ClientLink;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.internal.serve.ProxiedFetches;
import io.recordcache.proxy.internal.server.ProxyServer;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Holds the proxy's layout, and what it may use of the core. */
class LayersTest {
  private static final String PROXY = "io.recordcache.proxy.internal.";
  private static final JavaClasses MODULE =
      new ClassFileImporter()
          .importUrl(ProxyServer.class.getProtectionDomain().getCodeSource().getLocation());

  @Test
  void everythingIsInternalAndAPackageUsesOnlyThoseBelowIt() {
    List<String> fromTheTop =
        List.of("server", "connection", "tls", "fetch", "brokers", "frame", "limits");
    Architectures.LayeredArchitecture layers =
        Architectures.layeredArchitecture()
            .consideringOnlyDependenciesInLayers()
            .ensureAllClassesAreContainedInArchitecture();
    for (String name : fromTheTop) {
      layers = layers.layer(name).definedBy(PROXY + name);
    }
    layers = layers.whereLayer("server").mayNotBeAccessedByAnyLayer();
    for (int i = 1; i < fromTheTop.size(); i++) {
      String[] above = fromTheTop.subList(0, i).toArray(String[]::new);
      layers = layers.whereLayer(fromTheTop.get(i)).mayOnlyBeAccessedByLayers(above);
    }
    layers.check(MODULE);
  }

  @Test
  void theCoresInternalsAreReachedThroughAtMostSixClasses() {
    ArchRuleDefinition.noClasses()
        .should()
        .dependOnClassesThat(
            resideInAnyPackage("io.recordcache.internal..", "io.recordcache.storage.internal..")
                .and(
                    not(
                        belongToAnyOf(
                            FetchService.class,
                            ProxiedFetches.class,
                            ClientLink.class,
                            MemoryAccount.class,
                            Reservation.class,
                            Share.class))))
        .check(MODULE);
  }
}
