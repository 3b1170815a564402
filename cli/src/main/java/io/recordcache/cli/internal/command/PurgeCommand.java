package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.ByteSize;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.directory.CacheDirectory;
import io.recordcache.cli.internal.directory.Coverage;
import io.recordcache.internal.serve.FetchService;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "purge",
    description = "Forget a topic, or everything, and erase it from the files.",
    footer = {"  recordcache purge -t orders", "  recordcache purge"})
public final class PurgeCommand extends DirectoryCommand {
  @Mixin CacheDirectory directory = new CacheDirectory();
  @Mixin PartitionFilter selection = new PartitionFilter();

  @Override
  void check() {
    selection.check();
  }

  @Override
  Path directory(Console console) {
    return directory.path(console);
  }

  @Override
  int runAlone(Console console) throws IOException {
    if (!directory.holdsCache(console)) {
      console.note(directory.nothingCached(console));
      return DONE;
    }
    try (RecordStorage storage = directory.openAsItIs(console)) {
      return purge(storage, () -> selection.of(storage).forEach(storage::delete), console);
    }
  }

  @Override
  int runIn(InServe serve, Console console) {
    FetchService service = serve.served().service();
    return purge(serve.storage(), () -> service.invalidate(selection::matches), console);
  }

  /** It erases even if nothing is chosen, which finishes the job of a purge that was killed. */
  private int purge(RecordStorage storage, Runnable forget, Console console) {
    List<PartitionKey> partitions = selection.of(storage);
    long bytes =
        partitions.stream().mapToLong(key -> Coverage.of(storage, key).sizeInBytes()).sum();
    forget.run();
    while (storage.eraseSome()) {}
    console.note(
        "forgot %s partition%s and erased %s of batches"
            .formatted(
                partitions.size(), partitions.size() == 1 ? "" : "s", ByteSize.format(bytes)));
    return DONE;
  }
}
