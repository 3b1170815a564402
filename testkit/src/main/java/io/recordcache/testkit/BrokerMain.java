package io.recordcache.testkit;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.Objects;

/**
 * The main class of a forked Kafka node: formats its storage, runs it, and dies with the parent.
 *
 * <p>This one class file is copied beside Kafka's jars, so it may use no other class of the testkit
 * and have no nested class.
 */
final class BrokerMain {
  private BrokerMain() {}

  /** Takes the cluster's directory, the settings file, and then arguments for formatting. */
  public static void main(String[] args) throws ReflectiveOperationException {
    Thread watcher = new Thread(() -> dieWithParent(new File(args[0])), "parent-watcher");
    watcher.setDaemon(true);
    watcher.start();

    if (args.length > 2 && !Objects.equals(format(Arrays.copyOfRange(args, 2, args.length)), 0)) {
      System.exit(1);
    }
    Class.forName("kafka.Kafka")
        .getMethod("main", String[].class)
        .invoke(null, (Object) new String[] {args[1]});
  }

  /** Returns the tool's exit status. */
  private static Object format(String[] arguments) throws ReflectiveOperationException {
    Class<?> tool = Class.forName("kafka.tools.StorageTool");
    try {
      return tool.getMethod("execute", String[].class, PrintStream.class)
          .invoke(null, arguments, System.out);
    } catch (NoSuchMethodException kafka37) {
      return tool.getMethod("execute", String[].class).invoke(null, (Object) arguments);
    }
  }

  /** The parent holds the other end of standard input, which closes however the parent ends. */
  private static void dieWithParent(File clusterDirectory) {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException e) {
      System.err.println("Lost the parent process: " + e);
    }
    delete(clusterDirectory);
    Runtime.getRuntime().halt(1);
  }

  /** Deletes a tree, passing over whatever another process removes meanwhile. */
  static void delete(File file) {
    File[] children = file.listFiles();
    if (children != null) {
      for (File child : children) {
        delete(child);
      }
    }
    file.delete();
  }
}
