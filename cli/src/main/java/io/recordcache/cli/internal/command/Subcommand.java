package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.Console;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** One job of the command. Picocli fills in its options before it runs. */
@Command(
    sortOptions = false,
    sortSynopsis = false,
    abbreviateSynopsis = true,
    optionListHeading = "%nOptions:%n",
    footerHeading = "%nExamples:%n")
public abstract class Subcommand {
  public static final int DONE = 0;

  /** The job ran, and its answer is no: a record is absent, a range does not fit, data is bad. */
  static final int NEGATIVE = 1;

  public static final int ERROR = 2;

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      order = Integer.MAX_VALUE,
      description = "Show this help.")
  boolean help;

  /** Does the job and returns the exit status. */
  public abstract int run(Console console) throws IOException;
}
