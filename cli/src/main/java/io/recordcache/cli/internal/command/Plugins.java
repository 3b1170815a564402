package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.ErrorLine;
import java.util.function.Consumer;

/** Makes the serializers and deserializers that options name. */
final class Plugins {
  private Plugins() {}

  /** A new, configured instance. Any failure names the option. */
  static <T> T create(String option, String className, Class<T> type, Consumer<T> configure) {
    Class<?> named;
    try {
      named = Class.forName(className, false, Plugins.class.getClassLoader());
    } catch (ClassNotFoundException | NoClassDefFoundError e) {
      throw missing(option, e);
    }
    if (!type.isAssignableFrom(named)) {
      throw new CommandException(option + ": " + className + " is not a " + type.getName());
    }
    try {
      T plugin = type.cast(named.getConstructor().newInstance());
      configure.accept(plugin);
      return plugin;
    } catch (NoSuchMethodException e) {
      throw new CommandException(
          option + ": " + className + " has no public constructor without parameters");
    } catch (NoClassDefFoundError e) {
      throw missing(option, e);
    } catch (ReflectiveOperationException | RuntimeException e) {
      throw new CommandException(option + " " + className + ": " + ErrorLine.describe(e));
    }
  }

  private static CommandException missing(String option, Throwable notFound) {
    String name = String.valueOf(notFound.getMessage()).replace('/', '.');
    return new CommandException(option + ": there is no class " + name + ErrorLine.ADD_PLUGIN);
  }
}
