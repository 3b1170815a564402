package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.Console;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(
    name = CompletionCommand.NAME,
    description = "Print the completion script for bash and zsh.",
    footer = "  source <(recordcache completion)")
public final class CompletionCommand extends Subcommand {
  public static final String NAME = "completion";

  @Spec @Nullable CommandSpec spec;

  @Override
  public int run(Console console) throws IOException {
    CommandSpec root = Objects.requireNonNull(spec).root();
    console.println(AutoComplete.bash(root.name(), root.commandLine()));
    return DONE;
  }
}
