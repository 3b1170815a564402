package io.recordcache.benchmarks.compare;

/**
 * One line of a comparison that JMH measures.
 *
 * @param against the peer, in words
 * @param headline whether the README shows it too
 */
public record Row(String work, Job ours, String against, Job peer, boolean headline) {
  Row(String work, Job ours, String against, Job peer) {
    this(work, ours, against, peer, false);
  }

  Row asHeadline() {
    return new Row(work, ours, against, peer, true);
  }
}
