package io.recordcache.internal.security;

import static java.util.stream.Collectors.joining;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateEncodingException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.kafka.common.config.ConfigException;

/** Reads X.509 certificates from PEM or DER. */
final class Certificates {
  private Certificates() {}

  /** The certificates of a file, or of every file of a folder that holds any. */
  static Collection<X509Certificate> authorities(PemSource source) {
    Path folder = source.path();
    if (folder == null || !Files.isDirectory(folder)) {
      return chain(source);
    }
    Set<X509Certificate> all = new LinkedHashSet<>();
    ConfigException skipped = null;
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.filter(Files::isRegularFile).sorted().toList()) {
        try {
          all.addAll(chain(source.file(file)));
        } catch (ConfigException e) {
          // Such a folder also holds keys, revocation lists and notes. Skipping trusts no more.
          skipped = e;
        }
      }
    } catch (IOException e) {
      throw source.unreadable(e);
    }
    if (all.isEmpty()) {
      throw source.error(
          "is a folder without a certificate"
              + (skipped == null ? "" : " (" + skipped.getMessage() + ")"));
    }
    return all;
  }

  /** The certificates of a file, in order; at least one. */
  static List<X509Certificate> chain(PemSource source) {
    byte[] file = source.read();
    List<Pem> blocks = Pem.blocks(source, file);
    if (blocks.isEmpty()) {
      try {
        return List.of(parse(file));
      } catch (CertificateException e) {
        throw source.error("holds no certificate in PEM or DER form");
      }
    }
    List<X509Certificate> chain = new ArrayList<>();
    for (Pem block : blocks) {
      if (block.label().equals("CERTIFICATE")) {
        try {
          chain.add(parse(block.decode()));
        } catch (CertificateException | IllegalArgumentException e) {
          throw source.error("holds a damaged certificate: " + e.getMessage());
        }
      }
    }
    if (chain.isEmpty()) {
      throw source.error(
          "holds no CERTIFICATE, only "
              + blocks.stream().map(Pem::label).distinct().collect(joining(" and ")));
    }
    return chain.stream().distinct().toList();
  }

  /** The certificates as PEM, end to end. */
  static String encode(Collection<X509Certificate> certificates) {
    try {
      StringBuilder text = new StringBuilder();
      for (X509Certificate certificate : certificates) {
        text.append(Pem.encode("CERTIFICATE", certificate.getEncoded()));
      }
      return text.toString();
    } catch (CertificateEncodingException e) {
      throw new IllegalStateException("a parsed certificate has an encoding", e);
    }
  }

  private static X509Certificate parse(byte[] der) throws CertificateException {
    return (X509Certificate)
        CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(der));
  }
}
