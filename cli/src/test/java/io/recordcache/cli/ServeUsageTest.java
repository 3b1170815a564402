package io.recordcache.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code serve} refuses before it opens a port or a directory. */
class ServeUsageTest {
  @TempDir Path home;

  @Test
  void helpNamesEveryOption() {
    assertThat(new Shell(home).run("serve --help").text())
        .contains("--listen", "--first-broker-id", "--advertise", "{broker}", "--tls-cert")
        .contains("--tls-key", "--metrics", "--dir", "--max-size", "--memory", "--max-staleness")
        .contains("--compacted-max-age", "--max-age", "--topics", "--append-only")
        .contains("--share-identity", "--allow-plaintext", "  recordcache serve -b");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "-X sasl.username=u | clients log in for themselves",
        "-X security.protocol=SASL_SSL | clients log in for themselves",
        "-X sasl.jaas.config=SECRET | clients log in for themselves",
        "-X ssl.key.password= SECRET | after a setting of -X",
        "-Xssl.key.password=two SECRET words | after a setting of -X",
        "-X security.protocol=ssl -X ssl.keystore.location=me.p12 | --share-identity",
        "-X security.protocol=ssl --listen 0.0.0.0:1 --advertise h | --allow-plaintext",
        "--listen 0.0.0.0:1 | --advertise",
        "--listen [::]:1 | --advertise",
        "--listen 127.0.0.1 | --listen: '127.0.0.1' is not HOST:PORT",
        "--listen 127.0.0.1:70000 | from 1 to 65535",
        "--advertise kafka-{id} | no placeholder but {broker}",
        "--advertise 127.0.0.1:65535 | above that of --advertise",
        "--broker-ports 1:9093 | is not ID=PORT",
        "--broker-ports 1=9093,2=9093 | 2=9093 repeats",
        "--broker-ports 1=70000 | from 1 to 65535",
        "--tls-client-ca ca.pem | needs --tls-cert",
        "-X security.protocol=ssl --identities ids | needs --tls-client-ca",
        "--identities ids --tls-client-ca ca.pem | security.protocol=ssl",
        "--identities ids --tls-client-ca ca.pem --share-identity | choose one",
        "-X security.protocol=ssl --identities no-such --tls-client-ca ca.pem | --identities no-such",
        "-X security.protocol=ssl --listen 0.0.0.0:1 --advertise h --allow-plaintext --share-identity | --tls-client-ca",
        "--sni --advertise b{broker}.example | needs --tls-cert",
        "--sni --tls-cert c.pem --advertise example | {broker} in --advertise",
        "--sni --tls-cert c.pem --advertise 127.0.0.{broker} | host names",
        "--sni --tls-cert c.pem --advertise b{broker} --broker-ports 1=2 | --broker-ports has no use",
        "--discovery-config no-such | --discovery-config: no-such",
        "--metrics 9100 | --metrics: '9100' is not HOST:PORT",
        "--tls-key key.pem | go together",
        "--tls-cert no-such.pem --tls-key no-such.pem | --tls-",
        "--first-broker-id -1 | --first-broker-id must be",
        "--max-connections 0 | --max-connections 1 or more",
        "--max-staleness 5 | '5' is not a length of time",
        "--topics orders( | --topics",
        "--memory 900T | larger -Xmx"
      })
  void aMistakeIsOneLineAndCreatesNothing(String options, String cause) {
    Outcome outcome = new Shell(home).run("serve -b 127.0.0.1:1 " + options);

    outcome.failsWith(cause);
    assertThat(outcome.err).doesNotContain("SECRET");
    assertThat(home).isEmptyDirectory();
  }

  @ParameterizedTest
  @ValueSource(strings = {"127.0.0.1", "0.0.0.0"})
  void itsOwnAddressIsNoBroker(String host) throws IOException {
    try (ServerSocket held = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      int port = held.getLocalPort();

      new Shell(home)
          .run("serve -b 127.0.0.1:%d --listen %s:%d --advertise h".formatted(port, host, port))
          .failsWith("would connect to itself");
    }
  }

  @Test
  void aClusterMustBeNamed() {
    new Shell(home).run("serve").failsWith("no broker is named");
  }
}
