package io.recordcache.benchmarks.runner;

import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.utils.internals.AppInfoParser;
import org.openjdk.jmh.util.Version;
import org.rocksdb.RocksDB;

/** The hardware and the versions that the benchmarks run on. */
public final class Machine {
  private Machine() {}

  public static Table describe() {
    OperatingSystemMXBean system = ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class);
    RocksDB.loadLibrary();
    Table table = new Table("Machine", "Software");
    table.row(
        String.format(
            Locale.ROOT,
            "%d cores (%s) with %.0f GiB of memory",
            system.getAvailableProcessors(),
            processor().orElse(system.getArch()),
            system.getTotalMemorySize() / (double) (1 << 30)),
        "%s %s, %s %s, kafka-clients %s, RocksDB %s and JMH %s"
            .formatted(
                system.getName(),
                system.getVersion().replaceFirst("-.*", ""),
                System.getProperty("java.vm.name"),
                System.getProperty("java.version"),
                AppInfoParser.getVersion(),
                RocksDB.rocksdbVersion(),
                Version.getPlainVersion()));
    return table;
  }

  /** Only Linux says, and not on every processor. */
  private static Optional<String> processor() {
    try (Stream<String> lines = Files.lines(Path.of("/proc/cpuinfo"))) {
      return lines
          .filter(line -> line.startsWith("model name"))
          .map(line -> line.substring(line.indexOf(':') + 1).strip())
          .findFirst();
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
