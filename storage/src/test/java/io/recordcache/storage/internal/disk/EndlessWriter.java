package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionState;
import io.recordcache.storage.RecordStorage;
import io.recordcache.storage.StorageLockedException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Random;

/**
 * A process that stores and invalidates until it is killed, and prints each step once it is done.
 */
final class EndlessWriter {
  static final int PARTITIONS = 4;

  private EndlessWriter() {}

  /** Takes the directory, the limit and a seed. */
  public static void main(String[] arguments) {
    Random random = new Random(Long.parseLong(arguments[2]));
    try (RecordStorage storage =
        RecordStorage.onDisk(Path.of(arguments[0]), Long.parseLong(arguments[1]))) {
      while (!System.out.checkError()) {
        int partition = random.nextInt(PARTITIONS);
        PartitionState state = storage.readState(new TestLog(partition, 0).key());
        TestLog log = new TestLog(partition, state == null ? 0 : state.generation());
        if (state == null || random.nextInt(300) == 0) {
          print("invalidating", log, 0, 0);
          log.nextGeneration().begin(storage);
          print("invalidated", log, 0, 0);
        } else {
          long from = 10L * random.nextInt(2000);
          long to = from + 10L * (1 + random.nextInt(8));
          if (log.store(storage, from, to, 61 + random.nextInt(3000))) {
            print("stored", log, from, to);
          }
          storage.writeState(log.key(), log.state(random.nextInt(100)));
        }
      }
    } catch (StorageLockedException e) {
      System.out.println(e.getMessage());
    }
  }

  private static void print(String step, TestLog log, long from, long to) {
    System.out.println(
        step + " " + log.key().partition() + " " + log.generation() + " " + from + " " + to + " .");
  }

  static Process start(Path path, long limit, long seed) throws IOException {
    return new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Xmx256m",
            "-cp",
            System.getProperty("java.class.path"),
            EndlessWriter.class.getName(),
            path.toString(),
            Long.toString(limit),
            Long.toString(seed))
        .redirectError(ProcessBuilder.Redirect.INHERIT)
        .start();
  }
}
