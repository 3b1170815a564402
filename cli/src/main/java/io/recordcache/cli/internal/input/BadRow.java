package io.recordcache.cli.internal.input;

/** Why a line of a list is no row. It may still be a header, or a title above one. */
final class BadRow extends Exception {
  private static final long serialVersionUID = 1L;
  private static final int MAX_QUOTED_CHARS = 60;

  BadRow(String problem) {
    super(problem, null, false, false);
  }

  /** The start of a line or a cell, for a message. */
  static String quote(String text) {
    boolean isLong = text.length() > MAX_QUOTED_CHARS;
    return "'" + (isLong ? text.substring(0, MAX_QUOTED_CHARS) + "..." : text) + "'";
  }
}
