package io.recordcache.cli.internal.command;

import io.recordcache.cli.internal.console.ByteSize;
import io.recordcache.cli.internal.console.Console;
import io.recordcache.cli.internal.directory.CacheDirectory;
import io.recordcache.storage.PartitionKey;
import io.recordcache.storage.internal.disk.DiskCheck;
import java.io.IOException;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "verify",
    description = {
      "Check every checksum in the cache.",
      "It lists the damage and changes nothing. Exit 1 if there is any."
    },
    footer = {"  recordcache verify", "  recordcache verify --dir /var/cache/orders"})
public final class VerifyCommand extends Subcommand {
  @Mixin CacheDirectory directory = new CacheDirectory();

  @Override
  public int run(Console console) throws IOException {
    if (!directory.holdsCache(console)) {
      console.note(directory.nothingCached(console));
      return DONE;
    }
    DiskCheck check = DiskCheck.run(directory.path(console));
    for (DiskCheck.Damage damage : check.damage()) {
      console.println(damage.file() + " " + damage.problem() + affected(damage));
    }
    console.flush();
    for (String file : check.unfinished()) {
      console.note(
          file
              + " ends in an unfinished write, as beside a writer or after a kill; that is no damage");
    }
    console.note(
        "checked %s blocks in %s files, %s: %s"
            .formatted(
                check.blocks(),
                check.files(),
                ByteSize.format(check.bytes()),
                check.isClean() ? "no damage" : "damage found, which is never served"));
    return check.isClean() ? DONE : NEGATIVE;
  }

  private static String affected(DiskCheck.Damage damage) {
    PartitionKey key = damage.partition();
    return key == null
        ? ""
        : " (%s-%s, offsets %s-%s)"
            .formatted(key.topic(), key.partition(), damage.from(), damage.to() - 1);
  }
}
