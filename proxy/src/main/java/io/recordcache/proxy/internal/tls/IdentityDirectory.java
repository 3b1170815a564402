package io.recordcache.proxy.internal.tls;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitOption;
import java.nio.file.FileVisitResult;
import java.nio.file.FileVisitor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.security.cert.CertificateException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import javax.security.auth.x500.X500Principal;
import org.apache.kafka.common.config.ConfigException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Every {@code NAME.crt} with a {@code NAME.key} beside it, at any depth of a directory. Identities
 * are found by the subjects in the certificates, never by the files' names. Lookups are
 * thread-safe; one thread at a time may {@link #refresh}.
 */
public final class IdentityDirectory {
  private static final Logger LOG = LoggerFactory.getLogger(IdentityDirectory.class);
  private static final int MAX_IDENTITIES = 10_000;

  /** Of several for one subject, the best is valid now and stays so longest. */
  private static final Comparator<Identity> BEST_LAST =
      Comparator.comparing(IdentityDirectory::isValidNow)
          .thenComparing(identity -> identity.certificate().getNotAfter());

  private final Path root;
  private final Map<Path, Reloading<Identity>> pairs = new HashMap<>();
  private volatile Map<X500Principal, List<Identity>> bySubject = Map.of();
  private boolean tooMany;

  /**
   * Reads the directory. A pair that is unusable is logged and left out.
   *
   * @throws ConfigException if it is no directory
   */
  public IdentityDirectory(Path root) {
    if (!Files.isDirectory(root) || !Files.isReadable(root)) {
      throw new ConfigException("--identities " + root + " is not a directory that can be read");
    }
    this.root = root;
    refresh();
  }

  /** Reads the pairs that are new or have changed, and forgets those that are gone. */
  public void refresh() {
    Set<Path> found = findCertificates();
    boolean changed = pairs.keySet().retainAll(found);
    for (Path certificate : found) {
      changed |= pairs.computeIfAbsent(certificate, IdentityDirectory::pair).refresh();
    }
    if (changed) {
      bySubject =
          pairs.values().stream()
              .filter(Reloading::hasValue)
              .map(Reloading::get)
              .collect(Collectors.groupingBy(each -> each.certificate().getSubjectX500Principal()));
      LOG.info("{} holds the identities of {} subjects", root, bySubject.size());
    }
  }

  private static Reloading<Identity> pair(Path certificate) {
    Path key = keyBeside(certificate);
    return new Reloading<>(
            "identity " + certificate,
            List.of(certificate, key),
            () -> {
              Identity identity =
                  new Identity(
                      PemFiles.keyAndChain("the certificate", certificate, "the key", key));
              if (identity.name().isEmpty()) {
                throw new ConfigException(
                    "its subject is empty, so it would tell no client from another");
              }
              return identity;
            })
        .checkingRenewals(identity -> PemFiles.refuseExpired(identity.certificate()));
  }

  private static Path keyBeside(Path certificate) {
    return certificate.resolveSibling(
        certificate.getFileName().toString().replaceFirst("\\.crt$", ".key"));
  }

  private Set<Path> findCertificates() {
    Set<Path> found = new HashSet<>();
    FileVisitor<Path> visitor =
        new SimpleFileVisitor<>() {
          /** Kubernetes keeps versions in such folders, and links to the current one's files. */
          @Override
          public FileVisitResult preVisitDirectory(Path folder, BasicFileAttributes attributes) {
            boolean isVersion =
                !folder.equals(root) && folder.getFileName().toString().startsWith("..");
            return isVersion ? FileVisitResult.SKIP_SUBTREE : FileVisitResult.CONTINUE;
          }

          @Override
          public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
            if (file.toString().endsWith(".crt")
                && attributes.isRegularFile()
                && Files.isRegularFile(keyBeside(file))) {
              found.add(file);
            }
            return found.size() < MAX_IDENTITIES
                ? FileVisitResult.CONTINUE
                : FileVisitResult.TERMINATE;
          }

          /** It was removed just now, is a loop of links, or may not be read. */
          @Override
          public FileVisitResult visitFileFailed(Path file, IOException failure) {
            return FileVisitResult.CONTINUE;
          }
        };
    try {
      Files.walkFileTree(root, Set.of(FileVisitOption.FOLLOW_LINKS), Integer.MAX_VALUE, visitor);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    if (found.size() == MAX_IDENTITIES && !tooMany) {
      LOG.warn("Only {} of the pairs in {} are read", MAX_IDENTITIES, root);
    }
    tooMany = found.size() == MAX_IDENTITIES;
    return found;
  }

  /**
   * The identity whose subject is the same X.500 name and the same user, or null. Such names ignore
   * case and repeated spaces, but a broker takes {@code CN=Alice} and {@code CN=alice} for two
   * users.
   */
  public @Nullable Identity find(X500Principal subject) {
    return bySubject.getOrDefault(subject, List.of()).stream()
        .filter(each -> each.name().equals(subject.getName()))
        .max(BEST_LAST)
        .orElse(null);
  }

  /** Whether this identity, or a renewal of it, is still here. */
  public boolean stillHolds(Identity identity) {
    return find(identity.certificate().getSubjectX500Principal()) != null;
  }

  /** All of them, the best first. */
  public List<Identity> all() {
    return bySubject.values().stream().flatMap(List::stream).sorted(BEST_LAST.reversed()).toList();
  }

  static boolean isValidNow(Identity identity) {
    try {
      identity.certificate().checkValidity();
      return true;
    } catch (CertificateException e) {
      return false;
    }
  }
}
