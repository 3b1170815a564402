package io.recordcache.benchmarks.contender;

import io.recordcache.benchmarks.workload.Dataset;
import java.util.Arrays;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;

/** Who reads which dataset, and how. It is written as labels with plus signs: {@code lz4+disk}. */
public record Contender(Dataset dataset, Set<Trait> traits) {
  public static Contender of(Dataset dataset, Trait... traits) {
    return new Contender(dataset, Set.of(traits));
  }

  /** Reads what {@link #toString} wrote. */
  public static Contender parse(String text) {
    String[] names = text.toUpperCase(Locale.ROOT).replace('-', '_').split("\\+", -1);
    return of(
        Dataset.valueOf(names[0]),
        Arrays.stream(names).skip(1).map(Trait::valueOf).toArray(Trait[]::new));
  }

  public boolean is(Trait trait) {
    return traits.contains(trait);
  }

  @Override
  public String toString() {
    return dataset.label()
        + traits.stream().sorted().map(trait -> "+" + trait.label()).collect(Collectors.joining());
  }
}
