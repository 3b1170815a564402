package io.recordcache.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

class GroupsTest {
  @Test
  void thePageHasOnePlaceForEachGroupAndNoOther() throws IOException {
    String page = Files.readString(Path.of("../docs/performance.md"));

    assertThat(Pattern.compile("<!-- (.*) -->").matcher(page).results().map(each -> each.group(1)))
        .doesNotHaveDuplicates()
        .containsExactlyInAnyOrderElementsOf(Groups.names());
  }
}
