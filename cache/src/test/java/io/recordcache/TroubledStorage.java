package io.recordcache;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;

/** A user's storage, whose methods can be made to throw, block or decline. */
final class TroubledStorage {
  /** The names of the methods that throw. */
  final Set<String> failing = ConcurrentHashMap.newKeySet();

  /** The names of the threads that have called it. */
  final Set<String> callers = ConcurrentHashMap.newKeySet();

  /** The loads but for those of the threads that build pages in the background. */
  final AtomicInteger foregroundLoads = new AtomicInteger();

  volatile boolean declining;

  private final RecordStorage contents = RecordStorage.inMemory(64 << 20);
  private final Map<String, Block> blocks = new ConcurrentHashMap<>();

  /** Holds every call of one method until it is closed. */
  static final class Block implements AutoCloseable {
    private final CountDownLatch released = new CountDownLatch(1);
    private volatile boolean reached;

    void awaitReached() {
      OnSharedBroker.eventually().until(() -> reached);
    }

    @Override
    public void close() {
      released.countDown();
    }
  }

  Block block(String method) {
    return blocks.compute(method, (name, old) -> new Block());
  }

  /** Opens it for a cache. What is stored outlives that cache. */
  RecordStorage open() {
    return (RecordStorage)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {RecordStorage.class},
            (proxy, method, arguments) -> call(method, arguments));
  }

  private Object call(Method method, Object[] arguments) throws Throwable {
    String name = method.getName();
    if (name.equals("mayBlock")) {
      return true;
    }
    callers.add(Thread.currentThread().getName());
    if (name.equals("load")
        && !Thread.currentThread().getName().matches("recordcache-(write-.*|storage)")) {
      foregroundLoads.incrementAndGet();
    }
    Block block = blocks.get(name);
    if (block != null) {
      block.reached = true;
      if (!block.released.await(2 * OnSharedBroker.PATIENCE.toSeconds(), SECONDS)) {
        throw new AssertionError(name + " was never released");
      }
    }
    if (failing.contains(name)) {
      throw new UncheckedIOException(new IOException(name + " is out of order"));
    }
    if (name.equals("store") && declining) {
      return false;
    }
    try {
      return name.equals("close") ? null : method.invoke(contents, arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }
}
