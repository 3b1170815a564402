package io.recordcache.storage.internal.tiered;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.storage.RecordStorage;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;

/** A storage whose methods can be failed or held up, and whose contents outlive its close. */
final class FaultyStorage {
  final RecordStorage contents = RecordStorage.inMemory(64 << 20);
  final Set<String> failing = ConcurrentHashMap.newKeySet();
  final Set<String> called = ConcurrentHashMap.newKeySet();
  private final Map<String, Hold> before = new ConcurrentHashMap<>();
  private final Map<String, Hold> after = new ConcurrentHashMap<>();

  /** Stops one call until released. */
  static final class Hold implements AutoCloseable {
    private final CountDownLatch reached = new CountDownLatch(1);
    private final CountDownLatch released = new CountDownLatch(1);

    void awaitReached() throws InterruptedException {
      assertThat(reached.await(30, SECONDS)).as("the call was made").isTrue();
    }

    @Override
    public void close() {
      released.countDown();
    }
  }

  Hold holdBefore(String method) {
    return before.computeIfAbsent(method, name -> new Hold());
  }

  Hold holdAfter(String method) {
    return after.computeIfAbsent(method, name -> new Hold());
  }

  RecordStorage open() {
    return (RecordStorage)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {RecordStorage.class},
            (proxy, method, arguments) -> call(method, arguments));
  }

  private Object call(Method method, Object[] arguments) throws Throwable {
    String name = method.getName();
    called.add(name);
    pass(before.remove(name));
    if (failing.contains(name)) {
      throw new IllegalStateException(name + " failed");
    }
    try {
      Object result = name.equals("close") ? null : method.invoke(contents, arguments);
      pass(after.remove(name));
      return result;
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  private static void pass(Hold hold) throws InterruptedException {
    if (hold != null) {
      hold.reached.countDown();
      assertThat(hold.released.await(30, SECONDS)).as("the call was released").isTrue();
    }
  }
}
