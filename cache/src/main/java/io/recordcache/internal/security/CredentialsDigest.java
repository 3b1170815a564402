package io.recordcache.internal.security;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Pattern;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.AbstractConfig;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.types.Password;
import org.jspecify.annotations.Nullable;

/**
 * Tells, across a restart, whether a cache connects to the same brokers as the same principal. The
 * digest is stored, and passwords go into it, so it is as slow to guess from as a password hash.
 */
public final class CredentialsDigest {
  private static final int ITERATIONS = 100_000;

  /** The settings that say who connects, as opposed to how. */
  private static final Pattern IDENTITY =
      Pattern.compile(
          "bootstrap\\.servers|security\\.protocol|ssl\\.(keystore\\..*|engine\\.factory\\.class)|sasl\\.(mechanism|jaas\\.config|.*\\.class|oauthbearer\\..*)");

  private CredentialsDigest() {}

  /** Resolves config providers, and reads the files that hold credentials. */
  public static long of(Map<String, Object> config) {
    Map<String, Object> given = new HashMap<>(config);
    given.values().removeIf(Objects::isNull);
    Map<String, String> identity = new TreeMap<>();
    new AbstractConfig(new ConfigDef(), given, false)
        .originals()
        .forEach(
            (name, value) -> {
              if (IDENTITY.matcher(name).matches()) {
                identity.put(
                    name, value instanceof Password secret ? secret.value() : value.toString());
              }
            });
    identity.put("keystore", contents(identity.get("ssl.keystore.location")));
    identity.put("jaas", contents(System.getProperty("java.security.auth.login.config")));
    byte[] salt =
        ("recordcache " + identity.get("bootstrap.servers")).getBytes(StandardCharsets.UTF_8);
    try {
      PBEKeySpec input =
          new PBEKeySpec(identity.toString().toCharArray(), salt, ITERATIONS, Long.SIZE);
      return ByteBuffer.wrap(
              SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
                  .generateSecret(input)
                  .getEncoded())
          .getLong();
    } catch (GeneralSecurityException e) {
      throw new KafkaException(
          "staleIfUnreachable needs PBKDF2WithHmacSHA256, which this JVM lacks", e);
    }
  }

  /** A location that is no readable file, such as a URL or a token's name, stands for itself. */
  private static String contents(@Nullable String location) {
    try {
      return location == null
          ? ""
          : HexFormat.of().formatHex(Files.readAllBytes(Path.of(location)));
    } catch (IOException | InvalidPathException e) {
      return String.valueOf(location);
    }
  }
}
