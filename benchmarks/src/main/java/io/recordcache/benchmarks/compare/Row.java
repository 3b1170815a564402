package io.recordcache.benchmarks.compare;

/**
 * One line of the comparison.
 *
 * @param id what {@code --only} matches
 * @param against the peer, in words
 * @param target the least ratio that is wanted, or 0 for none
 * @param condition what is wanted besides the ratio
 */
record Row(
    String id,
    String work,
    Job ours,
    String against,
    Job peer,
    double target,
    Condition condition) {

  /** A second demand on our side of a row. */
  enum Condition {
    NONE(""),

    /** Batches allocate a little, but far less than the smallest object for each record. */
    NO_ALLOCATION_PER_RECORD("no allocation per record"),
    AT_MOST_TWO_BATCHES("at most two batches");

    final String words;

    Condition(String words) {
      this.words = words;
    }
  }

  Row(String id, String work, Job ours, String against, Job peer, double target) {
    this(id, work, ours, against, peer, target, Condition.NONE);
  }

  Row and(Condition second) {
    return new Row(id, work, ours, against, peer, target, second);
  }
}
