package io.recordcache.simulation;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;

/** Walks the objects that the cache's own classes hold on to, by reflection. */
final class Leaks {
  private static final ClassValue<List<Field>> FIELDS =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          List<Field> fields = new ArrayList<>();
          for (Class<?> each = type; isOfTheCache(each); each = each.getSuperclass()) {
            for (Field field : each.getDeclaredFields()) {
              if (!Modifier.isStatic(field.getModifiers()) && !field.getType().isPrimitive()) {
                field.setAccessible(true);
                fields.add(field);
              }
            }
          }
          return fields;
        }
      };

  private Leaks() {}

  /**
   * The classes on a path from a root to an instance of a class with one of some simple names, or
   * null.
   */
  static String pathTo(Set<String> names, Object root) {
    IdentityHashMap<Object, Object> holders = new IdentityHashMap<>();
    holders.put(root, root);
    Deque<Object> waiting = new ArrayDeque<>(List.of(root));
    while (!waiting.isEmpty()) {
      Object holder = waiting.remove();
      if (isOfTheCache(holder.getClass()) && names.contains(holder.getClass().getSimpleName())) {
        String path = holder.getClass().getSimpleName();
        for (Object at = holder; at != root; at = holders.get(at)) {
          path = holders.get(at).getClass().getSimpleName() + " > " + path;
        }
        return path;
      }
      for (Object held : heldBy(holder)) {
        if (held != null && holders.putIfAbsent(held, holder) == null) {
          waiting.add(held);
        }
      }
    }
    return null;
  }

  /** The JDK's fields are closed to reflection, so its containers are asked for their contents. */
  private static Collection<?> heldBy(Object holder) {
    List<Object> held = new ArrayList<>();
    if (holder instanceof Collection<?> collection) {
      held.addAll(collection);
    } else if (holder instanceof Object[] array) {
      held.addAll(Arrays.asList(array));
    } else if (holder instanceof Map<?, ?> map) {
      held.addAll(map.keySet());
      held.addAll(map.values());
    } else if (holder instanceof AtomicReference<?> reference) {
      held.add(reference.get());
    } else if (holder instanceof CompletableFuture<?> future
        && !future.isCompletedExceptionally()) {
      held.add(future.getNow(null));
    }
    for (Field field : FIELDS.get(holder.getClass())) {
      try {
        held.add(field.get(holder));
      } catch (IllegalAccessException e) {
        throw new LinkageError(field + " was made accessible", e);
      }
    }
    return held;
  }

  private static boolean isOfTheCache(Class<?> type) {
    return type.getName().startsWith("io.recordcache.internal.");
  }
}
