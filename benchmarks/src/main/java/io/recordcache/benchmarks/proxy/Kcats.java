package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Child;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** kcats that run side by side. Closing it ends them all. */
final class Kcats implements AutoCloseable {
  final List<Child> all = new ArrayList<>();

  /** Starts one that reads so many records from offset 0, and prints none. */
  Child start(String servers, String topic, int records, String... more) throws IOException {
    List<String> command = new ArrayList<>(List.of("kcat", "-C", "-q", "-b", servers, "-f", ""));
    command.addAll(List.of("-t", topic, "-o0", "-c" + records));
    command.addAll(List.of(more));
    Child kcat = new Child(new ProcessBuilder(command));
    all.add(kcat);
    return kcat;
  }

  /** Runs one alone, and returns its nanoseconds from start to exit. */
  static double time(String servers, String topic, int records, String... more)
      throws IOException, InterruptedException {
    try (Kcats kcats = new Kcats()) {
      return kcats.start(servers, topic, records, more).finish();
    }
  }

  void finish() throws IOException, InterruptedException {
    for (Child kcat : all) {
      kcat.finish();
    }
  }

  @Override
  public void close() throws IOException {
    for (Child kcat : all) {
      kcat.close();
    }
  }
}
