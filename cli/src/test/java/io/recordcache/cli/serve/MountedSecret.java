package io.recordcache.cli.serve;

import io.recordcache.testkit.Certificates;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** A folder laid out as Kubernetes mounts a secret: links into a version that is swapped whole. */
final class MountedSecret {
  final Path certificate;
  final Path key;
  private final Path folder;
  private int version;

  MountedSecret(Path folder, Certificates.Identity identity) throws IOException {
    this.folder = Files.createDirectories(folder);
    replace(identity.certificate(), identity.key());
    certificate = Files.createSymbolicLink(folder.resolve("user.crt"), Path.of("..data/user.crt"));
    key = Files.createSymbolicLink(folder.resolve("user.key"), Path.of("..data/user.key"));
  }

  void replace(Path newCertificate, Path newKey) throws IOException {
    Path next = Files.createDirectory(folder.resolve("..version-" + ++version));
    Files.copy(newCertificate, next.resolve("user.crt"));
    Files.copy(newKey, next.resolve("user.key"));
    Path link = Files.createSymbolicLink(folder.resolve("..data_tmp"), next.getFileName());
    Files.move(link, folder.resolve("..data"), StandardCopyOption.ATOMIC_MOVE);
  }

  /** Takes the links away. The versions stay, as they do for a while under Kubernetes. */
  void remove() throws IOException {
    Files.delete(certificate);
    Files.delete(key);
  }
}
