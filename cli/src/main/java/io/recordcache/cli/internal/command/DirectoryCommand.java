package io.recordcache.cli.internal.command;

import io.recordcache.RecordCache;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.directory.ControlSocket;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/**
 * A command that changes the cache's directory. Only one process may do that, so if {@code serve}
 * holds the directory, the command line is sent to it and runs there.
 */
abstract class DirectoryCommand extends Subcommand {
  /**
   * What a command has to work with inside the proxy's process.
   *
   * @param config the caller's {@link #configForServe}
   * @param callerGone completes when nobody waits for the result any more
   */
  record InServe(
      FetchService.Built<RecordCache> served,
      RecordStorage storage,
      Map<String, String> config,
      CompletionStage<?> callerGone) {}

  @Spec @Nullable CommandSpec spec;

  @Override
  public final int run(Console console) throws IOException {
    check();
    try (SocketChannel serve = ControlSocket.connect(directory(console))) {
      if (serve == null) {
        return runAlone(console);
      }
      var words = Objects.requireNonNull(spec).root().commandLine().getParseResult().originalArgs();
      return new ControlRequest(words, configForServe(console), console.errIsTerminal())
          .send(serve, console);
    }
  }

  /** Refuses options that contradict each other. */
  abstract void check();

  abstract Path directory(Console console);

  /** Opens the directory and does the job. */
  abstract int runAlone(Console console) throws IOException;

  /** The settings that only the caller's process can work out, from its files and environment. */
  Map<String, String> configForServe(Console console) throws IOException {
    return Map.of();
  }

  /** Does the job in the process of {@code serve}. The console leads to the caller's. */
  abstract int runIn(InServe serve, Console console);
}
