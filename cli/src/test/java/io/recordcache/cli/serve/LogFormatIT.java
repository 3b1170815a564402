package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.recordcache.testkit.ProxyProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a client calls itself stays text in the log, and secrets stay out of it. */
class LogFormatIT {
  private static final String CLIENT_ID = "a\"b\\c\nWARN forged\r\u001b[2J\u009b\u202e{}";

  /** The log of a proxy that has closed such a client for a malformed fetch. */
  private static String log(String format) throws IOException {
    try (FakeBroker broker = new FakeBroker(FakeBroker.Manner.ANSWERS);
        ProxyProcess proxy =
            ProxyProcess.builder(broker.address().toString())
                .variable("RECORDCACHE_LOG_FORMAT", format)
                .start();
        RawClient client = new RawClient(proxy.port(0))) {
      RequestHeader header = new RequestHeader(ApiKeys.FETCH, (short) 4, CLIENT_ID, 1);
      client.write(
          RawClient.sized(
              Utils.toArray(
                  MessageUtil.toByteBufferAccessor(header.data(), header.headerVersion())
                      .buffer())));
      client.readUntilClosed();
      return proxy.output();
    }
  }

  @Test
  void asTextItsControlCharactersAreEscaped() throws IOException {
    assertThat(log("text"))
        .contains("(client.id a\"b\\c\\x0aWARN forged\\x0d\\x1b[2J\\xc2\\x9b\\xe2\\x80\\xae{})")
        .doesNotContain("SLF4J");
  }

  @Test
  void aMalformedLoginIsNotQuoted(@TempDir Path files) throws IOException {
    Path login =
        Files.writeString(
            files.resolve("login"),
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
                + "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required"
                + " username=u password=my SECRET;");
    try (FakeBroker broker = new FakeBroker(FakeBroker.Manner.ANSWERS);
        ProxyProcess proxy =
            ProxyProcess.builder(broker.address().toString())
                .arguments("--discovery-config", login, "--verbose")
                .start()) {
      assertThat(proxy.output())
          .contains("sasl.jaas.config must have the form")
          .doesNotContain("SECRET");
    }
  }

  @Test
  void asJsonEveryLineIsOneObjectThatHoldsItExactly() throws IOException {
    List<String> messages = new ArrayList<>();
    for (String line : log("json").lines().toList()) {
      assertThat(line).matches("[ -~]+");
      JsonNode event = new ObjectMapper().readTree(line);
      assertThat(event.fieldNames())
          .toIterable()
          .containsExactly("time", "level", "logger", "message");
      messages.add(event.get("message").asText());
    }
    assertThat(messages).anyMatch(each -> each.endsWith("(client.id " + CLIENT_ID + ")"));
  }
}
