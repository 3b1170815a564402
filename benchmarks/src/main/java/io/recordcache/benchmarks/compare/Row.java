package io.recordcache.benchmarks.compare;

/**
 * One line of the comparison.
 *
 * @param id what {@code --only} matches
 * @param against the peer, in words
 */
record Row(String id, String work, Job ours, String against, Job peer) {}
