package io.recordcache.benchmarks.contender;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Loads an earlier release of recordcache beside this one, and the benchmarks' own classes once
 * more on top of it. Both releases then run the same loops in one JVM, and are compiled apart.
 */
public final class Release extends URLClassLoader {
  /** The system property that names a folder with the release's jars. */
  public static final String PROPERTY = "recordcache.release";

  private static @Nullable Release loaded;

  private Release(List<URL> path) {
    super(path.toArray(URL[]::new), Release.class.getClassLoader());
  }

  /** Calls the release's copy of {@code opener.open(contender, address)}. */
  static Entrant open(Class<?> opener, String contender, String address) throws IOException {
    try {
      return (Entrant)
          loader()
              .loadClass(opener.getName())
              .getMethod("open", String.class, String.class)
              .invoke(null, contender, address);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("The release cannot run " + contender, e);
    }
  }

  private static synchronized Release loader() throws IOException {
    if (loaded == null) {
      String folder = System.getProperty(PROPERTY);
      if (folder == null) {
        throw new IllegalStateException("This needs a release: give --release or -D" + PROPERTY);
      }
      List<URL> path = new ArrayList<>();
      try (DirectoryStream<Path> jars = Files.newDirectoryStream(Path.of(folder), "*.jar")) {
        for (Path jar : jars) {
          path.add(jar.toUri().toURL());
        }
      }
      try (URLClassLoader alone = new URLClassLoader(path.toArray(URL[]::new), null)) {
        // Or the benchmarks' jar would supply this build, which would be its own peer.
        for (String type : List.of("RecordCache", "storage/RecordStorage")) {
          if (alone.findResource("io/recordcache/" + type + ".class") == null) {
            throw new IllegalArgumentException("No jar in " + folder + " has " + type);
          }
        }
      }
      path.add(Release.class.getProtectionDomain().getCodeSource().getLocation());
      loaded = new Release(path);
    }
    return loaded;
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    if (!name.startsWith("io.recordcache.") || name.equals(Entrant.class.getName())) {
      return super.loadClass(name, resolve);
    }
    synchronized (getClassLoadingLock(name)) {
      Class<?> known = findLoadedClass(name);
      return known != null ? known : findClass(name);
    }
  }
}
