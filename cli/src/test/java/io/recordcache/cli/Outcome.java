package io.recordcache.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** How a run of the command ended. */
final class Outcome {
  final int status;
  final byte[] out;

  /** Standard error, but for the {@link #announcement}, which any test's first command may make. */
  final String err;

  /** The line that says where records are cached, or nothing. */
  final String announcement;

  Outcome(int status, byte[] out, String err) {
    this.status = status;
    this.out = out;
    Matcher line =
        Pattern.compile("recordcache: records are cached unencrypted .*\\R").matcher(err);
    this.announcement = line.find() ? line.group() : "";
    this.err = line.replaceFirst("");
  }

  String text() {
    return new String(out, UTF_8);
  }

  /** The lines of a run that must have succeeded. */
  List<String> lines() {
    return exits(0).text().lines().toList();
  }

  JsonNode json() throws IOException {
    return new ObjectMapper().readTree(exits(0).out);
  }

  /** A figure of {@code --stats}. */
  long stat(String name) {
    Matcher figure = Pattern.compile("\\b" + name + "=(\\d+)").matcher(err);
    assertThat(figure.find()).as("%s in %s", name, err).isTrue();
    return Long.parseLong(figure.group(1));
  }

  Outcome exits(int expected) {
    assertThat(status).as("the exit status, after: %s", err).isEqualTo(expected);
    return this;
  }

  /** An error is exit 2 and one line, with nothing on standard output. */
  void failsWith(String... cause) {
    assertThat(exits(2).err).startsWith("recordcache: ").hasLineCount(1).contains(cause);
    assertThat(out).isEmpty();
  }
}
