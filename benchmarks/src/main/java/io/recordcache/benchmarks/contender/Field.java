package io.recordcache.benchmarks.contender;

import io.recordcache.benchmarks.fixture.Turns;
import io.recordcache.benchmarks.workload.BenchmarkBroker;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The entrants of one fork, in the order of their {@link Turns}. */
public final class Field implements Closeable {
  private final BenchmarkBroker broker;
  private final List<Contender> contenders;
  private final List<Entrant> entrants = new ArrayList<>();

  private Field(Turns turns) {
    contenders = turns.names().stream().map(Contender::parse).toList();
    broker = BenchmarkBroker.inheritOrStart(contenders.get(0).dataset());
    contenders.forEach(contender -> broker.ensure(contender.dataset()));
  }

  /** Entrants whose operation is one lookup. */
  public static Field ofLookups(Turns turns) throws IOException {
    return of(turns, Lookups::open);
  }

  /** Entrants whose operation is one pass over their dataset. */
  public static Field ofReplays(Turns turns) throws IOException {
    return of(turns, Replays::open);
  }

  private interface Opener {
    Entrant open(Contender contender, String address) throws IOException;
  }

  private static Field of(Turns turns, Opener opener) throws IOException {
    Field field = new Field(turns);
    for (Contender contender : field.contenders) {
      String address = contender.is(Trait.LINK) ? field.broker.link() : field.broker.bootstrap();
      field.entrants.add(opener.open(contender, address));
    }
    return field;
  }

  public Entrant entrant(Turns turns) {
    return entrants.get(turns.index());
  }

  public Contender contender(Turns turns) {
    return contenders.get(turns.index());
  }

  @Override
  public void close() throws IOException {
    try (broker) {
      for (Entrant entrant : entrants) {
        entrant.close();
      }
    }
  }
}
