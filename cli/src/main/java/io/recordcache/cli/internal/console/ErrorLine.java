package io.recordcache.cli.internal.console;

import io.recordcache.NotCachedException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.regex.Pattern;

/** Puts a failure and its causes on one line. */
public final class ErrorLine {
  /** The end of a message about a class that is missing. */
  public static final String ADD_PLUGIN =
      "; put its jar in the plugins folder beside bin/recordcache, or on the class path";

  private static final int MAX_CAUSES = 10;

  /** How Kafka and JAAS say that a setting names a class that is not there. */
  private static final Pattern MISSING_CLASS =
      Pattern.compile("Class \\S+ could not be found|^No LoginModule found");

  private ErrorLine() {}

  public static String describe(Throwable failure) {
    StringBuilder line = new StringBuilder();
    Throwable link = failure;
    for (int depth = 0; link != null && depth < MAX_CAUSES; depth++, link = link.getCause()) {
      String message = message(link);
      if (line.indexOf(message) < 0) {
        line.append(line.isEmpty() ? "" : ": ").append(message);
      }
    }
    return line.toString();
  }

  public static String oneLine(String text) {
    return text.strip().replaceAll("\\s*\\R\\s*", " ").replaceAll("\\p{Cntrl}", " ");
  }

  private static String message(Throwable failure) {
    String message = failure.getMessage();
    Throwable cause = failure.getCause();
    if (cause != null && (message == null || message.equals(cause.toString()))) {
      return "";
    }
    if (message == null) {
      return failure.getClass().getSimpleName();
    }
    if (cause != null) {
      // The cause follows anyway, without the name of its class.
      message = message.replace(": " + cause, "");
    }
    if (failure instanceof NotCachedException) {
      message = message.replace("offlineCluster", "--cluster");
    }
    return oneLine(message).replaceFirst("\\.$", "") + hint(failure);
  }

  /** These say only which file or which pool, and leave the rest to their type. */
  private static String hint(Throwable failure) {
    if (failure instanceof NoSuchFileException) {
      return ": no such file or directory";
    }
    if (failure instanceof AccessDeniedException) {
      return ": permission denied";
    }
    if (failure instanceof NotDirectoryException || failure instanceof FileAlreadyExistsException) {
      return ": not a directory";
    }
    if (failure instanceof ClassNotFoundException
        || MISSING_CLASS.matcher(String.valueOf(failure.getMessage())).find()) {
      return ADD_PLUGIN;
    }
    return failure instanceof OutOfMemoryError
        ? ": out of memory; run java with a larger -Xmx (JAVA_OPTS)"
        : "";
  }
}
