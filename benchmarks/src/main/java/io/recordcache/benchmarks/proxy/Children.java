package io.recordcache.benchmarks.proxy;

import io.recordcache.benchmarks.runner.Child;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Processes that run side by side. Closing it ends them all. */
final class Children implements AutoCloseable {
  private final List<Child> all = new ArrayList<>();

  Child add(Child child) {
    all.add(child);
    return child;
  }

  void finish() throws IOException, InterruptedException {
    for (Child child : all) {
      child.finish();
    }
  }

  @Override
  public void close() throws IOException {
    for (Child child : all) {
      child.close();
    }
  }
}
