package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.ByteSize;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.directory.CacheDirectory;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.RecordStorage;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "purge",
    description = "Forget a topic, or everything.",
    footer = {"  recordcache purge -t orders", "  recordcache purge"})
public final class PurgeCommand extends Subcommand {
  @Mixin CacheDirectory directory = new CacheDirectory();
  @Mixin PartitionFilter selection = new PartitionFilter();

  @Override
  public int run(Console console) throws IOException {
    selection.check();
    if (!directory.holdsCache(console)) {
      console.note(directory.nothingCached(console));
      return DONE;
    }
    try (RecordStorage storage = directory.openAsItIs(console)) {
      long before = storage.stats().sizeInBytes();
      List<PartitionKey> partitions = selection.of(storage);
      partitions.forEach(storage::delete);
      console.note(
          "forgot %s partition%s and freed %s"
              .formatted(
                  partitions.size(),
                  partitions.size() == 1 ? "" : "s",
                  ByteSize.format(Math.max(0, before - storage.stats().sizeInBytes()))));
      return DONE;
    }
  }
}
