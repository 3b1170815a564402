package io.recordcache.internal.codec;

/** Lets a lookup end decompression as soon as it has the record it wants. */
public interface EarlyStop {
  /** Asked between blocks: whether what is in {@code output} so far is enough. */
  boolean isSatisfiedBy(OutputBuffer output);

  /** A guess, from 0 to 1, at how much of the batch will be enough. */
  double likelyShare();
}
