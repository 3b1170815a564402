package io.recordcache.benchmarks.runner;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class PageTest {
  private static final Page PAGE =
      new Page(
          "Text\n\n<!-- a -->\n| old |\n|---|\n\n<!-- a-b -->\n| other |\n\n<!-- c -->\n\nEnd\n");

  @Test
  void writingATableLeavesAllElseAsItWas() {
    assertThat(PAGE.withTable("a", "| $1 |\n").withTable("c", "| first |\n").text())
        .isEqualTo(
            "Text\n\n<!-- a -->\n| $1 |\n\n<!-- a-b -->\n| other |\n\n<!-- c -->\n| first |\n\nEnd\n");
  }

  @Test
  void aTableWithoutAPlaceIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> PAGE.withTable("b", ""))
        .withMessageContaining("<!-- b -->");
  }

  @Test
  void theHeadlinesAreTheBoldRowsAndLossesToo() {
    Table table = Table.comparison();
    table.headline("Warm `get`", Cost.time(8), "A & B", Cost.time(100));
    table.compare("Detail", Cost.time(1), "consumer", Cost.time(7));
    table.headline("Cold", Cost.latency(400, 900), "consumer", Cost.latency(100, 200));

    assertThat(PAGE.withTable("a", table.toString()).headlines())
        .containsExactly(
            new Page.Headline("Warm `get`", "A & B", 12.5),
            new Page.Headline("Cold", "consumer", 0.25));
  }

  @Test
  void theReadmeAgreesWithThePage() throws IOException {
    Page page = Page.read(Path.of("../docs/performance.md"));
    Page readme = Page.read(Path.of("../README.md"));

    assertThat(page.headlines()).isNotEmpty();
    assertThat(readme.table("headlines"))
        .isEqualTo(readme.withHeadlinesOf(page).table("headlines"));
  }

  @Test
  void roundingUpMovesToTheNextUnit() {
    assertThat(Units.time(999_400)).isEqualTo("999 us");
    assertThat(Units.time(999_600)).isEqualTo("1 ms");
    assertThat(Units.bytes(0)).isEqualTo("0 B");
  }
}
