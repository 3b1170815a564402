package io.recordcache.benchmarks.runner;

import com.google.errorprone.annotations.FormatMethod;
import java.util.List;
import java.util.Locale;

/** The ratios as SVG: a bar from 1x for each row, on a logarithmic axis. */
final class Chart {
  private static final int WIDTH = 980;
  private static final int AXIS_LEFT = 450;
  private static final int AXIS_RIGHT = WIDTH - 60;
  private static final int TOP = 56;
  private static final int ROW_HEIGHT = 20;
  private static final String INK = "#24292f";
  private static final String FASTER = "#1f6fb2";
  private static final String SLOWER = "#d9730d";

  private final StringBuilder svg = new StringBuilder();
  private final List<Page.Headline> rows;
  private final int lowestPower;
  private final int highestPower;

  private Chart(List<Page.Headline> rows) {
    this.rows = rows;
    double low = 1;
    double high = 10;
    for (Page.Headline row : rows) {
      double ratio = row.ratio();
      low = Math.min(low, ratio);
      high = Math.max(high, ratio);
    }
    lowestPower = (int) Math.floor(Math.log10(low));
    highestPower = (int) Math.ceil(Math.log10(high));
  }

  static String of(List<Page.Headline> rows) {
    return new Chart(rows).draw();
  }

  private String draw() {
    int bottom = TOP + rows.size() * ROW_HEIGHT;
    add(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' width='%1$d' role='img'"
            + " font-family='sans-serif' font-size='12' fill='%s'>",
        WIDTH, bottom + 12, INK);
    add("<title>How many times as fast as its peer recordcache is</title>");
    add("<rect width='100%%' height='100%%' fill='white'/>");
    add(
        "<text x='12' y='24' font-size='15' font-weight='bold'>How many times as fast as its peer recordcache is</text>");
    for (int power = lowestPower; power <= highestPower; power++) {
      double ratio = Math.pow(10, power);
      add(
          "<path d='M%.1f %dV%d' stroke='%s'/>",
          x(ratio), TOP - 4, bottom, power == 0 ? INK : "#e1e4e8");
      text(x(ratio), TOP - 10, "middle", Units.ratio(ratio));
    }
    for (int i = 0; i < rows.size(); i++) {
      bar(rows.get(i), TOP + i * ROW_HEIGHT);
    }
    add("</svg>");
    return svg.toString();
  }

  private void bar(Page.Headline row, int top) {
    double ratio = row.ratio();
    String colour = ratio < 1 ? SLOWER : FASTER;
    text(AXIS_LEFT - 12, top + 14, "end", row.work().replace("`", "") + " / " + row.peer());
    box(Math.min(x(1), x(ratio)), top + 4, Math.max(1, Math.abs(x(ratio) - x(1))), colour);
    double clear = x(Math.max(1, ratio));
    text(clear + 6, top + 14, "start", Units.ratio(ratio));
  }

  private double x(double ratio) {
    double share = (Math.log10(ratio) - lowestPower) / (highestPower - lowestPower);
    return AXIS_LEFT + share * (AXIS_RIGHT - AXIS_LEFT);
  }

  private void box(double x, int y, double width, String colour) {
    add("<rect x='%.1f' y='%d' width='%.1f' height='12' fill='%s'/>", x, y, width, colour);
  }

  private void text(double x, int y, String anchor, String words) {
    String escaped = words.replace("&", "&amp;").replace("<", "&lt;");
    add("<text x='%.1f' y='%d' text-anchor='%s'>%s</text>", x, y, anchor, escaped);
  }

  @FormatMethod
  private void add(String format, Object... values) {
    svg.append(String.format(Locale.ROOT, format, values)).append('\n');
  }
}
