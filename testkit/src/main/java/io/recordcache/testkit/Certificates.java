package io.recordcache.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * A certificate authority made at run time with the JDK's {@code keytool}, so that no crypto
 * provider joins the classpath under test. Thread-safe.
 *
 * <p>What it issues is valid for 127.0.0.1 and no host name: bootstrap through {@code localhost} to
 * fail a client's host name check.
 */
public final class Certificates {
  private static final String STORE_PASSWORD = "testkit";
  private static final String AUTHORITY = "authority";

  private final Path directory;
  private final Path authorityFile;
  private final Map<String, Identity> issued = new HashMap<>();
  private int serial;

  /** PEM files of a certificate and of its unencrypted PKCS#8 key, and one file with both. */
  public record Identity(Path certificate, Path key, Path keyAndCertificate) {}

  /** Creates a new authority that keeps its files in {@code directory}. */
  public Certificates(Path directory) {
    this.directory = directory;
    try {
      Files.createDirectories(directory);
      KeyStore store =
          generate(
              AUTHORITY,
              "EC",
              "CN=recordcache test CA",
              List.of("-ext", "bc:c", "-startdate", "-90d", "-validity", "180"));
      authorityFile = write("ca.pem", certificatePem(store, AUTHORITY));
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalStateException("Cannot create a certificate authority", e);
    }
  }

  /** The authority's certificate as a PEM file. */
  public Path authority() {
    return authorityFile;
  }

  /** An RSA identity with this common name, issued on first use. */
  public Identity identity(String commonName) {
    return identity(commonName, "RSA");
  }

  /** As {@link #identity(String)}, with an {@code RSA} or {@code EC} key, or a named curve's. */
  public synchronized Identity identity(String commonName, String keyAlgorithm) {
    String alias = (commonName + "-" + keyAlgorithm).toLowerCase(Locale.ROOT);
    return issued.computeIfAbsent(
        alias, unused -> issue(alias, keyAlgorithm, "CN=" + commonName, 29, List.of()));
  }

  /**
   * A new identity with an EC key.
   *
   * @param daysLeft negative for one that has expired
   * @param hostNames for which it is valid, besides 127.0.0.1
   */
  public synchronized Identity issue(String subject, int daysLeft, String... hostNames) {
    return issue("issued-" + ++serial, "EC", subject, daysLeft, List.of(hostNames));
  }

  private Identity issue(
      String alias, String keyAlgorithm, String subject, int daysLeft, List<String> hostNames) {
    try {
      String names =
          "san=ip:"
              + Ports.HOST
              + hostNames.stream().map(name -> ",dns:" + name).collect(Collectors.joining());
      List<String> options =
          List.of(
              "-signer",
              AUTHORITY,
              "-ext",
              names,
              "-startdate",
              "-30d",
              "-validity",
              Integer.toString(30 + daysLeft));
      KeyStore store = generate(alias, keyAlgorithm, subject, options);
      String certificate = certificatePem(store, alias);
      String key =
          pem("PRIVATE KEY", store.getKey(alias, STORE_PASSWORD.toCharArray()).getEncoded());
      return new Identity(
          write(alias + ".crt", certificate),
          write(alias + ".key", key),
          write(alias + ".pem", key + certificate));
    } catch (IOException | GeneralSecurityException e) {
      throw new IllegalStateException("Cannot issue a certificate for " + subject, e);
    }
  }

  private KeyStore generate(String alias, String keyAlgorithm, String subject, List<String> options)
      throws IOException, GeneralSecurityException {
    Path store = directory.resolve("keys.p12");
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "keytool").toString());
    command.addAll(List.of("-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-genkeypair"));
    command.addAll(List.of("-keystore", store.toString(), "-storepass", STORE_PASSWORD));
    command.addAll(List.of("-alias", alias, "-dname", subject));
    command.addAll(
        switch (keyAlgorithm) {
          case "RSA" -> List.of("-keyalg", "RSA", "-keysize", "2048");
          case "EC" -> List.of("-keyalg", "EC", "-groupname", "secp256r1");
          default -> List.of("-keyalg", "EC", "-groupname", keyAlgorithm);
        });
    command.addAll(options);
    Process keytool = new ProcessBuilder(command).redirectErrorStream(true).start();
    keytool.getOutputStream().close();
    String output = new String(keytool.getInputStream().readAllBytes(), UTF_8);
    if (Wait.result(keytool.onExit()).exitValue() != 0) {
      throw new IOException("keytool failed: " + output);
    }
    return KeyStore.getInstance(store.toFile(), STORE_PASSWORD.toCharArray());
  }

  private Path write(String name, String text) throws IOException {
    return Files.writeString(directory.resolve(name), text);
  }

  private static String certificatePem(KeyStore store, String alias)
      throws GeneralSecurityException {
    return pem("CERTIFICATE", store.getCertificate(alias).getEncoded());
  }

  private static String pem(String label, byte[] der) {
    String body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
    return "-----BEGIN " + label + "-----\n" + body + "\n-----END " + label + "-----\n";
  }
}
