package io.recordcache.proxy.internal.tls;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.Certificates;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import javax.security.auth.x500.X500Principal;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Which subjects lead to a pair. */
class IdentityDirectoryTest {
  @TempDir Path files;

  @Test
  void aSubjectHasThePairOfTheUserThatABrokerTakesItFor() throws IOException {
    Certificates.Identity pair =
        new Certificates(files.resolve("issued")).issue("CN=big boss,O=shop", 9);
    Path root = Files.createDirectory(files.resolve("identities"));
    Files.copy(pair.certificate(), root.resolve("user.crt"));
    Files.copy(pair.key(), root.resolve("user.key"));
    IdentityDirectory identities = new IdentityDirectory(root);

    String asUtf8String = "#0c08" + HexFormat.of().formatHex("big boss".getBytes(UTF_8));
    for (String same : List.of("cn=big boss, o=shop", "2.5.4.3=" + asUtf8String + ",O=shop")) {
      assertThat(identities.find(new X500Principal(same))).as(same).isNotNull();
    }
    List<String> others =
        List.of(
            "CN=Big Boss,O=shop",
            "CN=big  boss,O=shop",
            "CN=\uff42ig boss,O=shop",
            "O=shop,CN=big boss",
            "CN=big boss\\,O\\=shop");
    for (String other : others) {
      assertThat(identities.find(new X500Principal(other))).as(other).isNull();
    }
  }
}
