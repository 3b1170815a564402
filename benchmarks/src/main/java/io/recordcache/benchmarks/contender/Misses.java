package io.recordcache.benchmarks.contender;

import io.recordcache.RecordAddress;
import io.recordcache.RecordCache;
import io.recordcache.benchmarks.workload.Consumers;
import io.recordcache.benchmarks.workload.Dataset;
import io.recordcache.benchmarks.workload.RawLog;
import io.recordcache.storage.internal.BatchHeader;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.SplittableRandom;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;

/**
 * Entrants whose cache lacks what they read, and their peers. A cache that downloads too little
 * fails.
 */
public final class Misses {
  private static final int GET_ALL_RECORDS = 1_000;

  private Misses() {}

  /** Looks up one record of the first partition, as {@link Lookups} describes. */
  public static Entrant get(Contender contender, String address) throws IOException {
    return contender.is(Trait.CONSUMER)
        ? new Lookups(contender).ofConsumer(address)
        : new Get(contender, address);
  }

  /** Looks up 1,000 distinct random records of the first partition, new ones each time. */
  public static Entrant getAll(Contender contender, String address) {
    return contender.is(Trait.CONSUMER)
        ? new Scan(contender, address)
        : getAllOfNewCache(contender, address);
  }

  /** Makes one pass over the topic, as {@link Replays} describes. */
  public static Entrant replay(Contender contender, String address) throws IOException {
    if (contender.is(Trait.CONSUMER)) {
      return Replays.open(contender, address);
    }
    long logBytes = RawLog.bytes(address, contender.dataset());
    return contender.is(Trait.ATTACHED)
        ? attached(contender, address, logBytes)
        : Entrant.anewForEachRun(() -> filling(contender, address, logBytes));
  }

  /** A reused consumer, whose cache in memory is emptied after each pass. */
  private static Entrant attached(Contender contender, String address, long logBytes)
      throws IOException {
    Dataset dataset = contender.dataset();
    MeteredCache metered = MeteredCache.connected(contender, address);
    KafkaConsumer<byte[], byte[]> consumer =
        metered.cache.attach(Replays.consumer(contender, address));
    consumer.assign(dataset.partitions());
    return new Entrant() {
      @Override
      public Object run() {
        return Replays.poll(consumer, dataset);
      }

      @Override
      public void afterRun() {
        metered.checkCold(logBytes);
        metered.empty();
      }

      @Override
      public void close() throws IOException {
        consumer.close();
        metered.close();
      }
    };
  }

  /** One pass by a new cache, which must then hold all of the topic. */
  private static Entrant filling(Contender contender, String address, long logBytes)
      throws IOException {
    MeteredCache metered = MeteredCache.connected(contender, address);
    Closeable check =
        () -> {
          metered.checkCold(logBytes);
          metered.fill();
          metered.checkWarm();
        };
    return Entrant.of(() -> Replays.read(metered.cache, contender.dataset()), check, metered);
  }

  /**
   * A round visits every third batch in random order, so that no download brings a later one along.
   * Between rounds the cache is emptied, and must have downloaded every batch that it served.
   */
  private static final class Get implements Entrant {
    private static final int STRIDE = 3;

    private record Batch(long baseOffset, long nextOffset, int bytes) {}

    private final List<Batch> round = new ArrayList<>();
    private final Random random = new Random(1);
    private final TopicPartition partition;
    private final MeteredCache metered;
    private int position;
    private long servedBytes;
    private long offset;

    Get(Contender contender, String address) throws IOException {
      Dataset dataset = contender.dataset();
      if (dataset.partitions().size() > 1) {
        throw new IllegalArgumentException("Cold lookups need a dataset of one partition");
      }
      partition = dataset.partitions().get(0);
      List<byte[]> batches = RawLog.batches(address, dataset);
      for (int i = 0; i < batches.size(); i += STRIDE) {
        byte[] batch = batches.get(i);
        round.add(
            new Batch(
                BatchHeader.baseOffset(batch, 0), BatchHeader.nextOffset(batch, 0), batch.length));
      }
      position = round.size();
      metered = MeteredCache.connected(contender, address);
    }

    @Override
    public void beforeRun() {
      if (position == round.size()) {
        endTurn();
        metered.empty();
        Collections.shuffle(round, random);
        position = 0;
      }
      Batch batch = round.get(position++);
      offset = random.nextLong(batch.baseOffset(), batch.nextOffset());
      servedBytes += batch.bytes();
    }

    @Override
    public Object run() {
      return Lookups.checked(metered.cache.get(partition, offset).orElseThrow(), offset);
    }

    @Override
    public void endTurn() {
      metered.checkCold(servedBytes);
      servedBytes = 0;
    }

    @Override
    public void close() throws IOException {
      metered.close();
    }
  }

  private static long[] anyOffsets(SplittableRandom random, Dataset dataset) {
    return random
        .longs(0, dataset.recordsPerPartition())
        .distinct()
        .limit(GET_ALL_RECORDS)
        .toArray();
  }

  /** Each {@code getAll} is by a cache that is new, and has connected and found the leader. */
  private static Entrant getAllOfNewCache(Contender contender, String address) {
    SplittableRandom random = new SplittableRandom(1);
    TopicPartition partition = contender.dataset().partitions().get(0);
    return Entrant.anewForEachRun(
        () -> {
          List<RecordAddress> wanted =
              Arrays.stream(anyOffsets(random, contender.dataset()))
                  .mapToObj(offset -> new RecordAddress(partition, offset))
                  .toList();
          MeteredCache metered = MeteredCache.connected(contender, address);
          return Entrant.of(
              () -> checkedGetAll(metered.cache, wanted), () -> metered.checkCold(1), metered);
        });
  }

  private static Object checkedGetAll(RecordCache cache, List<RecordAddress> wanted) {
    var found = cache.getAll(wanted);
    wanted.forEach(each -> Lookups.checked(Objects.requireNonNull(found.get(each)), each.offset()));
    return found;
  }

  /**
   * Reads from the first record wanted to the last. A consumer has one position in a partition, so
   * seeking to each would take a round trip for each: 20 seconds over the link.
   */
  private static final class Scan implements Entrant {
    private final SplittableRandom random = new SplittableRandom(1);
    private final Dataset dataset;
    private final KafkaConsumer<byte[], byte[]> consumer;
    private long[] offsets = {};

    Scan(Contender contender, String address) {
      dataset = contender.dataset();
      consumer = Replays.consumer(contender, address);
      consumer.assign(dataset.partitions().subList(0, 1));
    }

    @Override
    public void beforeRun() {
      offsets = anyOffsets(random, dataset);
    }

    @Override
    public Object run() {
      Arrays.sort(offsets);
      consumer.seek(dataset.partitions().get(0), offsets[0]);
      List<ConsumerRecord<byte[], byte[]>> found = new ArrayList<>();
      while (found.size() < offsets.length) {
        for (ConsumerRecord<byte[], byte[]> record : Consumers.pollSome(consumer)) {
          if (found.size() < offsets.length && record.offset() >= offsets[found.size()]) {
            found.add(Lookups.checked(record, offsets[found.size()]));
          }
        }
      }
      return found;
    }

    @Override
    public void close() {
      consumer.close();
    }
  }
}
