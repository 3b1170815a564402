package io.recordcache.cli.internal.command;

import io.recordcache.RecordCache;
import io.recordcache.cli.internal.console.CommandException;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.console.ErrorLine;
import io.recordcache.cli.internal.directory.ControlSocket;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** Runs the {@link DirectoryCommand}s that other processes send to {@code serve}. */
final class ControlServer implements AutoCloseable {
  /** Each takes threads, and connections to the brokers. Further ones wait for their turn. */
  private static final int MAX_COMMANDS = 8;

  /** A warm holds a batch of many partitions at once, which the proxy's budgets cannot refuse. */
  private static final long HEAP_BYTES_FOR_EACH_WARM = 256 << 20;

  private final Path directory;
  private final FetchService.Built<RecordCache> served;
  private final RecordStorage storage;
  private final Console log;
  private final Semaphore turns = new Semaphore(MAX_COMMANDS);
  private final Semaphore warmTurns =
      new Semaphore(
          (int) Math.max(1, Runtime.getRuntime().maxMemory() / HEAP_BYTES_FOR_EACH_WARM), true);
  private @Nullable ServerSocketChannel listener;

  ControlServer(
      Path directory, FetchService.Built<RecordCache> served, RecordStorage storage, Console log) {
    this.directory = directory;
    this.served = served;
    this.storage = storage;
    this.log = log;
  }

  /** Where the directory cannot have a socket, as when it is read-only, this says so and idles. */
  void start() {
    try {
      ServerSocketChannel listening = ControlSocket.listen(directory);
      listener = listening;
      startThread(() -> accept(listening));
    } catch (IOException e) {
      log.note(
          "purge and warm will not work beside this process, which cannot make a socket in %s: %s"
              .formatted(directory, ErrorLine.describe(e)));
    }
  }

  private void accept(ServerSocketChannel listening) {
    while (listening.isOpen()) {
      turns.acquireUninterruptibly();
      try {
        SocketChannel caller = listening.accept();
        startThread(() -> answer(caller));
      } catch (IOException closedOrOutOfFiles) {
        turns.release();
        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(1));
      }
    }
  }

  private void answer(SocketChannel caller) {
    try (caller) {
      PrintStream err =
          new PrintStream(ControlRequest.standardError(caller), false, StandardCharsets.UTF_8);
      int status;
      try {
        status = run(ControlRequest.receive(caller), caller, err);
      } catch (RuntimeException | LinkageError e) {
        console(err, false).note(ErrorLine.describe(e));
        status = Subcommand.ERROR;
      }
      ControlRequest.finish(caller, status);
    } catch (IOException callerGone) {
      // There is nobody left to tell.
    } finally {
      turns.release();
    }
  }

  private int run(ControlRequest request, SocketChannel caller, PrintStream err) {
    List<String> words = request.words();
    DirectoryCommand command =
        switch (words.isEmpty() ? "" : words.get(0)) {
          case "purge" -> new PurgeCommand();
          case "warm" -> new WarmCommand();
          default -> throw new CommandException("serve runs only purge and warm for others");
        };
    new CommandLine(command)
        .setExpandAtFiles(false)
        .parseArgs(words.subList(1, words.size()).toArray(String[]::new));
    int warms = command instanceof WarmCommand ? 1 : 0;
    if (warms > 0) {
      warmTurns.acquireUninterruptibly();
    }
    int status = Subcommand.ERROR;
    try {
      status =
          command.runIn(
              new DirectoryCommand.InServe(served, storage, request.config(), whenGone(caller)),
              console(err, request.errIsTerminal()));
      return status;
    } finally {
      warmTurns.release(warms);
      log.note("ran %s for another process; exit status %s".formatted(words.get(0), status));
    }
  }

  /** A caller sends nothing after its request, so a read returns only as the connection ends. */
  private static CompletableFuture<?> whenGone(SocketChannel caller) {
    return CompletableFuture.runAsync(
        () -> {
          try {
            caller.read(ByteBuffer.allocate(1));
          } catch (IOException closed) {
            // That is an end too.
          }
        },
        ControlServer::startThread);
  }

  private static Console console(PrintStream err, boolean isTerminal) {
    return new Console(
        InputStream.nullInputStream(),
        OutputStream.nullOutputStream(),
        err,
        false,
        isTerminal,
        Map.of());
  }

  private static void startThread(Runnable task) {
    Thread thread = new Thread(task, "recordcache-control");
    thread.setDaemon(true);
    thread.start();
  }

  /** Commands that are running fail once the cache is closed. */
  @Override
  public void close() throws IOException {
    if (listener != null) {
      listener.close();
      if (!storage.isHung()) {
        ControlSocket.remove(directory);
      }
    }
  }
}
