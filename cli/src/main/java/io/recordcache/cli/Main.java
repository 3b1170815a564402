package io.recordcache.cli;

import io.recordcache.cli.internal.command.CompletionCommand;
import io.recordcache.cli.internal.command.GetCommand;
import io.recordcache.cli.internal.command.KcatLine;
import io.recordcache.cli.internal.command.ListCommand;
import io.recordcache.cli.internal.command.PurgeCommand;
import io.recordcache.cli.internal.command.ReadCommand;
import io.recordcache.cli.internal.command.ServeCommand;
import io.recordcache.cli.internal.command.Subcommand;
import io.recordcache.cli.internal.command.UsageErrors;
import io.recordcache.cli.internal.command.VerifyCommand;
import io.recordcache.cli.internal.command.WarmCommand;
import io.recordcache.cli.internal.console.ClosedPipeException;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.console.Logging;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Help.Ansi;
import picocli.CommandLine.HelpCommand;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;

/** The {@code recordcache} command. */
@Command(
    name = "recordcache",
    description = "Looks up, browses, warms and serves Kafka topics through a cache on disk.",
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    synopsisSubcommandLabel = "COMMAND",
    commandListHeading = "%nCommands:%n",
    footerHeading = "%nExamples:%n",
    footer = {
      "  recordcache get -b localhost:9092 -t orders -p 0 -o 42",
      "  recordcache read -F client.properties -t orders --reverse -c 10 -J",
      "  recordcache warm -b localhost:9092 -t orders --max-size 50G",
      "  recordcache serve -b localhost:9092 --listen 127.0.0.1:19092",
      "  recordcache read --offline -t orders -f '%%p %%o %%k %%s\\n'",
      "  recordcache ls",
      "",
      "Exit status: 0 done, 1 absent, incomplete or damaged, 2 error."
    })
public final class Main {
  private static final char UNDECODABLE = '\uFFFD';

  private Main() {}

  /** Runs one command and exits with its status. */
  public static void main(String[] args) {
    Logging.offByDefault();
    System.exit(run(Console.system(), args));
  }

  static int run(Console console, String... args) {
    try {
      try {
        return execute(console, args);
      } finally {
        console.flush();
      }
    } catch (ClosedPipeException e) {
      return Subcommand.DONE;
    } catch (ParameterException e) {
      console.note(UsageErrors.describe(e));
      return Subcommand.ERROR;
    } catch (Exception | LinkageError | VirtualMachineError e) {
      console.note(ErrorLine.describe(e));
      return Subcommand.ERROR;
    }
  }

  private static int execute(Console console, String[] args) throws Exception {
    if (Arrays.stream(args).anyMatch(arg -> arg.indexOf(UNDECODABLE) >= 0)) {
      throw new CommandException(
          "an argument has characters that the locale cannot express; set LC_ALL=C.UTF-8");
    }
    List<String> words = KcatLine.rewrite(args);
    CommandLine commandLine = commandLine(console, words.isEmpty() ? "" : words.get(0));
    commandLine.setAllowOptionsAsOptionParameters(KcatLine.isRewritten(words));
    ParseResult parsed = commandLine.parseArgs(words.toArray(String[]::new));
    if (CommandLine.printHelpIfRequested(parsed)) {
      return Subcommand.DONE;
    }
    if (!parsed.hasSubcommand()) {
      throw new ParameterException(
          commandLine,
          "Missing command: " + String.join(", ", commandLine.getSubcommands().keySet()));
    }
    return ((Subcommand) parsed.subcommand().commandSpec().userObject()).run(console);
  }

  private static CommandLine commandLine(Console console, String firstWord) {
    List<Class<? extends Subcommand>> all =
        List.of(
            GetCommand.class,
            ReadCommand.class,
            WarmCommand.class,
            ServeCommand.class,
            ListCommand.class,
            VerifyCommand.class,
            PurgeCommand.class,
            CompletionCommand.class);
    // Reading a command's options by reflection is slow enough to show in a short run.
    List<Class<? extends Subcommand>> named =
        all.stream()
            .filter(type -> type.getAnnotation(Command.class).name().equals(firstWord))
            .toList();
    boolean needsAll = named.isEmpty() || firstWord.equals(CompletionCommand.NAME);
    CommandLine commandLine = new CommandLine(new Main());
    (needsAll ? all : named).forEach(commandLine::addSubcommand);
    return commandLine
        .addSubcommand(new HelpCommand())
        .setExpandAtFiles(false)
        // No argument can be this, so "--" is a value like any other, as in -D --.
        .setEndOfOptionsDelimiter("\0")
        .setColorScheme(CommandLine.Help.defaultColorScheme(Ansi.OFF))
        .setOut(new PrintWriter(console.out(), true, StandardCharsets.UTF_8));
  }

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {"recordcache " + Objects.requireNonNullElse(version, "(unpackaged)")};
    }
  }
}
