package io.recordcache.cli.internal.output;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.recordcache.cli.internal.output.TemplateFormat.Style;
import io.recordcache.testkit.Seeds;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Optional;
import java.util.Random;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RecordFormatTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Style PIPE = new Style(false, false);
  private static final Style TERMINAL = new Style(false, true);
  private static final byte[] EMPTY = {};
  private static final Header[] HEADERS = {
    new RecordHeader("x", bytes("1")),
    new RecordHeader("x", bytes("2")),
    new RecordHeader("null", null),
    new RecordHeader("empty", EMPTY)
  };

  @Test
  void writesEveryFieldOfATemplate() throws IOException {
    RecordFormat format =
        TemplateFormat.of("%t %p %o %T %k %s %K %S %h\\t100%%→\\x41\\\\\\n", PIPE);

    assertThat(write(format, record(bytes("key"), bytes("välue"), HEADERS)))
        .asString(UTF_8)
        .isEqualTo("orders 3 42 1700 key välue 3 6 x=1,x=2,null=NULL,empty=\t100%→A\\\n");
  }

  @Test
  void aTemplateTellsNullFromEmptyBySize() throws IOException {
    assertThat(write(TemplateFormat.of("[%k][%s] %K %S", PIPE), record(null, EMPTY)))
        .asString(UTF_8)
        .isEqualTo("[][] -1 0");
    assertThat(write(TemplateFormat.of("%R", PIPE), record(null, null)))
        .containsExactly(-1, -1, -1, -1);
  }

  @ParameterizedTest
  @ValueSource(strings = {"%z", "ends %", "\\xZ"})
  void refusesABadTemplate(String template) {
    assertThatThrownBy(() -> TemplateFormat.of(template, PIPE)).hasMessageStartingWith("-f has '");
  }

  @Test
  void jsonKeepsNullEmptyAndRepeatedHeadersApart() throws IOException {
    assertThat(write(json(false), record(null, EMPTY, HEADERS)))
        .asString(UTF_8)
        .isEqualTo(
            """
            {"topic":"orders","partition":3,"offset":42,"tstype":"create","ts":1700,\
            "headers":["x","1","x","2","null",null,"empty",""],"key":null,"payload":""}
            """);
  }

  @ParameterizedTest
  @ValueSource(strings = {"ff", "c080", "eda080", "e282", "f4908080", "00", "0a225c", "f09f9491"})
  void jsonIsLosslessAtTheEdgesOfUtf8(String hex) throws IOException {
    assertLossless(HexFormat.of().parseHex(hex));
    assertLossless(HexFormat.of().parseHex("61".repeat(4095) + hex));
  }

  @Test
  void bothFormatsAreLosslessForRandomBytes() throws IOException {
    long seed = Seeds.forTest(getClass());
    Random random = new Random(seed);
    for (int i = 0; i < 500; i++) {
      byte[] bytes = new byte[random.nextInt(i % 2 == 0 ? 4 : 200)];
      random.nextBytes(bytes);
      assertLossless(bytes);
      assertThat(write(TemplateFormat.of("%s", PIPE), record(null, bytes))).isEqualTo(bytes);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "1b5b324a, \\x1b[2J",
    "c29b324a, \\xc2\\x9b2J",
    "9b324a, \\x9b2J",
    "610d62087f00, a\\x0db\\x08\\x7f\\x00",
    "e280ae61, \\xe2\\x80\\xaea",
    "e282c3a4f09f9491c2, \\xe2\\x82ä🔑\\xc2",
    "61090d0a62, 'a\t\r\nb'"
  })
  void aTerminalIsShownWhatItWouldObeyAndAPipeGetsTheBytes(String hex, String shown)
      throws IOException {
    byte[] bytes = HexFormat.of().parseHex(hex);
    var record = record(bytes, bytes, new RecordHeader("\033", bytes));

    assertThat(write(TemplateFormat.of("\\x1b[1m%k %s %h", TERMINAL), record))
        .asString(UTF_8)
        .isEqualTo("\033[1m%s %s \\x1b=%s", shown, shown, shown);
    assertThat(write(TemplateFormat.of("%s", PIPE), record)).isEqualTo(bytes);
  }

  @Test
  void jsonMeansTheSameOnATerminalWithoutItsControls() throws IOException {
    String text = "ä\033\177" + (char) 0x9B + (char) 0x202E;
    var record = record(bytes(text), bytes(text), new RecordHeader(text, bytes(text)));

    byte[] shown = write(json(true), record);
    byte[] piped = write(json(false), record);

    assertThat(shown).asString(UTF_8).matches("[ -~ä]*\n");
    assertThat(piped).asString(UTF_8).contains(text.substring(2));
    assertThat(JSON.readTree(shown)).isEqualTo(JSON.readTree(piped));
  }

  private static JsonFormat json(boolean terminal) {
    return new JsonFormat(Encoding.AUTO, Encoding.AUTO, bytes("\n"), terminal);
  }

  private static void assertLossless(byte[] bytes) throws IOException {
    byte[] line = write(json(false), record(bytes, bytes, new RecordHeader("h\"", bytes)));
    JsonNode json = JSON.readTree(line);

    assertThat(new String(line, UTF_8).getBytes(UTF_8)).as("valid UTF-8").isEqualTo(line);
    assertThat(new String(line, UTF_8)).hasLineCount(1);
    assertThat(decode(json.get("key"), json.get("key_encoding"))).isEqualTo(bytes);
    assertThat(decode(json.get("payload"), json.get("payload_encoding"))).isEqualTo(bytes);
    assertThat(decode(json.get("headers").get(1), json.get("headers_encoding"))).isEqualTo(bytes);
  }

  private static byte[] decode(JsonNode value, JsonNode encoding) {
    return encoding == null ? bytes(value.asText()) : Base64.getDecoder().decode(value.asText());
  }

  private static byte[] write(RecordFormat format, ConsumerRecord<byte[], byte[]> record)
      throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    format.write(new Printable(record, record.key(), record.value()), out);
    return out.toByteArray();
  }

  private static ConsumerRecord<byte[], byte[]> record(
      byte[] key, byte[] value, Header... headers) {
    return new ConsumerRecord<>(
        "orders",
        3,
        42,
        1700,
        TimestampType.CREATE_TIME,
        -1,
        -1,
        key,
        value,
        new RecordHeaders(headers),
        Optional.empty());
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
