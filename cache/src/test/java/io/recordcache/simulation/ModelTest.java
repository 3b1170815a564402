package io.recordcache.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.log.EpochEnd;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Route;
import io.recordcache.storage.PartitionKey;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Seeds;
import java.util.List;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.stream.LongStream;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The simulation is worth what its model is, so the model must answer as a real broker does. */
class ModelTest {
  private static final int PLAIN = -1;

  static LongStream seeds() {
    return Seeds.upTo(Boolean.getBoolean("recordcache.soak") ? 10 : 1);
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void randomHistoriesAreAnsweredAlike(long seed) {
    SplittableRandom random = new SplittableRandom(seed);
    try (Twin twin = new Twin(KafkaCluster.shared())) {
      twin.assertSameAnswers();
      for (int step = 1; step <= 24; step++) {
        int producer = random.nextInt(-1, Log.PRODUCERS);
        if (producer >= 0 && twin.log().hasOpenTransaction(producer) && random.nextInt(3) > 0) {
          twin.endTransaction(producer, random.nextBoolean());
        } else {
          twin.append(
              producer,
              random
                  .ints(random.nextInt(1, 4), 0, Operator.RECORDS.size())
                  .mapToObj(Operator.RECORDS::get)
                  .toArray(String[]::new));
        }
        if (step % 12 == 0) {
          twin.deleteBefore(twin.log().watermarks().logStart() + random.nextInt(5));
          twin.assertSameAnswers();
        }
      }
      for (int producer = 0; producer < Log.PRODUCERS; producer++) {
        if (twin.log().hasOpenTransaction(producer)) {
          twin.endTransaction(producer, random.nextBoolean());
        }
      }
      twin.compact();
      twin.assertSameAnswers();
    }
  }

  @Test
  void theCleanerEmptiesAndRemovesBatchesMarkersAndTombstonesAlike() {
    try (Twin twin = new Twin(KafkaCluster.shared())) {
      twin.append(PLAIN, "a=1", "b=1", "c=1");
      twin.append(0, "a=2");
      twin.append(1, "d=1");
      twin.endTransaction(0, false);
      twin.endTransaction(1, false);
      twin.append(0, "c=2", "e=1");
      twin.endTransaction(0, true);
      twin.append(PLAIN, "b");
      for (int pass = 0; pass < 3; pass++) {
        twin.compact();
        twin.assertSameAnswers();
      }
      assertThat(twin.log().kept())
          .as("an abort marker is removed, and another emptied")
          .filteredOn(batch -> batch.id.kind() == Batch.Kind.ABORT)
          .singleElement()
          .satisfies(marker -> assertThat(marker.entries).isEmpty());
      assertThat(twin.log().keeps(10)).as("the tombstone").isFalse();
    }
  }

  @Test
  void aTombstoneKeepsTheHorizonOfItsFirstPassAndKeylessRecordsGoAlike() {
    try (Twin twin = new Twin(KafkaCluster.shared())) {
      twin.append(PLAIN, "a=1", "=keyless", "b=1");
      twin.append(PLAIN, "a", "c=1");
      twin.append(PLAIN, "b", "d=1");
      twin.assertSameAnswers();
      twin.compact(3_600_000);
      twin.assertSameAnswers();
      assertThat(twin.log().keeps(1)).as("the record without a key").isFalse();

      twin.append(PLAIN, "b=2", "c");
      long tombstone = twin.log().end() - 1;
      for (int pass = 0; pass < 2; pass++) {
        twin.compact(0);
        twin.assertSameAnswers();
      }
      assertThat(twin.log().keeps(3)).as("the tombstone that was given an hour").isTrue();
      assertThat(twin.log().keeps(tombstone)).as("the one that was given no time").isFalse();
    }
  }

  @Test
  void deletionInsideABatchOfAnOpenTransactionIsAnsweredAlike() {
    try (Twin twin = new Twin(KafkaCluster.shared())) {
      twin.append(0, "a=1", "b=1", "c=1");
      twin.append(PLAIN, "d=1");
      twin.deleteBefore(2);
      twin.assertSameAnswers();
      twin.endTransaction(0, false);
      twin.assertSameAnswers();
      twin.deleteBefore(twin.log().end());
      twin.assertSameAnswers();
    }
  }

  @Test
  void partitionsShareTheByteLimitAlike() {
    try (Twin first = new Twin(KafkaCluster.shared());
        Twin second = new Twin(KafkaCluster.shared())) {
      for (Twin twin : List.of(first, second, first, second)) {
        twin.append(PLAIN, "a=1", "b=2");
      }
      for (int maxBytes = 0; maxBytes < 360; maxBytes += 13) {
        for (long offset : List.of(0L, 2L, 4L)) {
          List<Fetch.Part> parts =
              List.of(
                  new Fetch.Part(first.route(), offset, 100),
                  new Fetch.Part(second.route(), 0, Twin.NO_LIMIT));
          Twin.assertSame(new Fetch(0, parts, true, 0, 0, maxBytes), first, second);
        }
      }
    }
  }

  @Test
  void aBrokerRefusesAnotherTopicIdOfTheSameName() {
    KafkaCluster kafka = KafkaCluster.shared();
    try (RawClient client = new RawClient(kafka.brokers().get(0))) {
      String topic = kafka.topics().create(1);
      Route route = new Route(new PartitionKey("real", topic, new UUID(1, 2), 0), 0, 0, 1);
      Fetch.Part probe = new Fetch.Part(route, Long.MAX_VALUE, 0, 0);
      assertThat(client.fetch(new Fetch(0, List.of(probe), false, 0, 0, 1)))
          .extracting(Response::error)
          .containsExactly(Errors.UNKNOWN_TOPIC_ID);
    }
  }

  /** One broker gets a new leader epoch only by restarting, which takes seconds each time. */
  @Test
  @Tag("soak")
  void leaderEpochsEndAlike() {
    try (KafkaCluster kafka = KafkaCluster.builder().start();
        Twin twin = new Twin(kafka)) {
      twin.append(PLAIN, "a=1", "b=1");
      twin.restart();
      twin.assertSameAnswers();
      int withoutWrites = twin.log().epoch();
      twin.restart();
      twin.append(PLAIN, "c=1", "d=1");
      twin.assertSameAnswers();
      assertThat(twin.log().endOf(withoutWrites)).isEqualTo(new EpochEnd(0, 2));
      twin.restart();
      twin.append(PLAIN, "e=1");
      for (long start = 0; start <= twin.log().end(); start++) {
        twin.deleteBefore(start);
        twin.assertSameAnswers();
      }
    }
  }
}
