package io.recordcache.pipeline.internal.rounds;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.pipeline.VirtualPartition;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Random polls, marks, failures and collapses, against a model that is a set of done offsets. */
class RoundsPropertyTest {

  @Property(tries = 500)
  void theCommitNeverPassesUnfinishedWorkAlwaysReachesFinishedWorkAndKeysKeepTheirOrder(
      @ForAll long seed, @ForAll boolean manual) {
    new Run(seed, manual).run();
  }

  private static final class Run {
    private final Random random;
    private final boolean manual;
    private final SimulatedPartition partition = new SimulatedPartition();
    private final TreeMap<Long, String> keys = new TreeMap<>();
    private final Set<Long> done = new HashSet<>();
    private final Set<Long> handled = new HashSet<>();
    private final List<Long> round = new ArrayList<>();

    /** What each virtual partition was given since the last failure, and where it last ran. */
    private final Map<Integer, List<ConsumerRecord<String, String>>> given = new HashMap<>();

    private final Map<Integer, VirtualPartition<String, String>> shares = new HashMap<>();
    private final List<Runnable> staleMarks = new ArrayList<>();
    private long readThrough = -1;
    private boolean roundFailed;
    private boolean finishing;

    Run(long seed, boolean manual) {
      this.random = new Random(seed);
      this.manual = manual;
    }

    void run() {
      partition.manual = manual;
      partition.maxPartitions = 1 + random.nextInt(6);
      partition.minRoundRecords = 1 + random.nextInt(30);
      partition.deadLetters =
          random.nextBoolean()
              ? null
              : (record, cause) -> {
                done.add(record.offset());
                handled.add(record.offset());
              };
      partition.start(this::handle);
      for (int step = 0; step < 60; step++) {
        switch (random.nextInt(6)) {
          case 0 -> poll();
          case 1 -> partition.awaitRetry();
          case 2 -> markLater();
          default -> runRound();
        }
        checkCommit();
      }
      finishing = true;
      for (partition.awaitRetry(); !partition.tasks.isEmpty(); partition.awaitRetry()) {
        runRound();
      }
      given.forEach((index, records) -> mark(shares.get(index), records.get(records.size() - 1)));

      assertThat(partition.through()).isEqualTo(readThrough);
      assertThat(partition.work.queuedBytes()).isZero();
      assertThat(partition.failures).allMatch(IOException.class::isInstance, "injected");
    }

    private void poll() {
      List<ConsumerRecord<byte[], byte[]>> records = new ArrayList<>();
      for (int left = 1 + random.nextInt(25); left > 0; left--) {
        long offset =
            (records.isEmpty() ? readThrough : keys.lastKey())
                + 1
                + (random.nextBoolean() ? 0 : random.nextInt(50));
        keys.put(offset, "key-" + random.nextInt(8));
        records.add(SimulatedPartition.raw(offset, keys.get(offset), "value"));
      }
      // As the group member does, a poll tells of the gap before its records, sometimes alone.
      long first = records.get(0).offset();
      if (first - 1 > readThrough) {
        partition.addGap(first - 1);
      }
      partition.add(records);
      readThrough = keys.lastKey();
      if (random.nextInt(4) == 0) {
        readThrough += 1 + random.nextInt(5);
        partition.addGap(readThrough);
      }
    }

    private void runRound() {
      round.clear();
      roundFailed = false;
      partition.runRound(tasks -> Collections.shuffle(tasks, random));
      if (roundFailed) {
        shares
            .values()
            .forEach(share -> staleMarks.add(() -> share.markAsConsumed(share.records().get(0))));
        shares.clear();
        given.clear();
        handled.retainAll(done);
      } else if (!manual) {
        done.addAll(round);
      }
    }

    private void handle(VirtualPartition<String, String> share) throws IOException {
      shares.put(share.index(), share);
      given.computeIfAbsent(share.index(), index -> new ArrayList<>()).addAll(share.records());
      assertThat(share.failing()).isEqualTo(roundFailed);
      for (ConsumerRecord<String, String> record : share.records()) {
        assertThat(done).as("marked records are not repeated").doesNotContain(record.offset());
        keys.headMap(record.offset())
            .forEach(
                (earlier, key) -> {
                  if (key.equals(record.key())
                      && !handled.contains(earlier)
                      && !done.contains(earlier)) {
                    throw new AssertionError(record.offset() + " overtook " + earlier);
                  }
                });
        if (!finishing && random.nextInt(25) == 0) {
          roundFailed = true;
          throw new IOException("injected");
        }
        handled.add(record.offset());
        round.add(record.offset());
        if (random.nextInt(3) == 0) {
          mark(share, record);
        }
        if (random.nextInt(60) == 0) {
          share.collapseUntil(record.offset() + random.nextInt(300));
        }
        if (share.failing() && random.nextBoolean()) {
          return;
        }
      }
    }

    private void markLater() {
      staleMarks.forEach(Runnable::run);
      given.forEach(
          (index, records) -> mark(shares.get(index), records.get(random.nextInt(records.size()))));
    }

    private void mark(
        VirtualPartition<String, String> share, ConsumerRecord<String, String> record) {
      assertThat(share.markAsConsumed(record)).isTrue();
      given.get(share.index()).stream()
          .map(ConsumerRecord::offset)
          .filter(offset -> offset <= record.offset())
          .forEach(done::add);
      checkCommit();
    }

    private void checkCommit() {
      long firstUnfinished =
          keys.keySet().stream().dropWhile(done::contains).findFirst().orElse(readThrough + 1);
      assertThat(partition.through()).isEqualTo(firstUnfinished - 1);
    }
  }
}
