package io.recordcache;

import static io.recordcache.ReadQuery.Order.BY_PARTITION;
import static io.recordcache.ReadQuery.Order.NEWEST_FIRST;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.testkit.RecordSnapshot;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;

/** A random query, and its answer worked out on the lists of records that a consumer read. */
final class RandomQuery {
  /** One partition as a plain consumer sees it. */
  record Log(TopicPartition partition, long start, long end, List<RecordSnapshot> records) {}

  final boolean follows;

  private final Random random;
  private final List<RecordSnapshot> samples;
  private final ReadQuery.Builder builder = ReadQuery.builder();
  private final List<String> calls = new ArrayList<>();
  private final Set<Log> chosen = new LinkedHashSet<>();
  private final Map<Log, Long> fromOffsets = new HashMap<>();
  private final Map<Log, Long> toOffsets = new HashMap<>();
  private final ReadQuery.Order order;
  private Long fromTime;
  private Long toTime;
  private long[] window;
  private Long beforeEnd;
  private Long last;
  private String key;
  private long limit = Long.MAX_VALUE;

  RandomQuery(Random random, List<Log> logs) {
    this.random = random;
    samples = logs.stream().flatMap(log -> log.records.stream()).toList();
    order = pick(List.of(ReadQuery.Order.values()));
    builder.order(note("order", order));
    follows = order != NEWEST_FIRST && oneIn(8);
    chooseLogs(logs);
    chooseTimes();
    chosen.forEach(this::chooseOffsets);
    if (fromTime == null && oneIn(6)) {
      beforeEnd = 1 + count();
      builder.fromEnd(note("fromEnd", beforeEnd));
    }
    if (oneIn(3)) {
      last = count();
      builder.last(note("last", last));
    }
    if (oneIn(4)) {
      key = pick(List.of("", "key-1", "key-2", "key-10", "absent"));
      builder.key(note("key", key).getBytes(UTF_8));
    }
    if (oneIn(3)) {
      limit = count();
      builder.limit(note("limit", limit));
    }
  }

  private void chooseLogs(List<Log> logs) {
    do {
      Log log = pick(logs);
      String topic = log.partition.topic();
      if (oneIn(2)) {
        builder.topic(note("topic", topic));
        logs.stream().filter(each -> each.partition.topic().equals(topic)).forEach(chosen::add);
      } else {
        builder.partition(note("partition", log.partition));
        chosen.add(log);
      }
    } while (oneIn(2));
  }

  private void chooseTimes() {
    long one = time();
    long other = time();
    if (oneIn(3)) {
      window = new long[] {Math.min(one, other), Math.max(one, other)};
      builder.between(
          Instant.ofEpochMilli(note("between", window[0])),
          Instant.ofEpochMilli(note("and", window[1])));
      return;
    }
    if (oneIn(2)) {
      fromTime = Math.min(one, other);
      builder.from(Instant.ofEpochMilli(note("from", fromTime)));
    }
    if (!follows && oneIn(2)) {
      toTime = Math.max(one, other);
      builder.to(Instant.ofEpochMilli(note("to", toTime)));
    }
  }

  private void chooseOffsets(Log log) {
    long from = random.nextLong(log.start, log.end + (follows ? 1 : 3));
    if (oneIn(6)) {
      fromOffsets.put(log, from);
      builder.from(log.partition, note("from " + log.partition, from));
    }
    if (!follows && oneIn(6)) {
      long to = random.nextLong(fromOffsets.getOrDefault(log, 0L), log.end + 5);
      toOffsets.put(log, to);
      builder.to(log.partition, note("to " + log.partition, to));
    }
  }

  private long time() {
    return pick(samples).timestamp() + (oneIn(8) ? 100_000 : 1) * random.nextLong(-1, 2);
  }

  private long count() {
    return random.nextInt(oneIn(2) ? 5 : 300);
  }

  private boolean oneIn(int chances) {
    return random.nextInt(chances) == 0;
  }

  private <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private <T> T note(String call, T argument) {
    calls.add(call + "(" + argument + ")");
    return argument;
  }

  /** The query; one that {@link #follows} has the same answer until more is written. */
  ReadQuery build(boolean mayFollow) {
    return (follows && mayFollow ? builder.follow() : builder).build();
  }

  List<RecordSnapshot> answer() {
    List<Deque<RecordSnapshot>> queues = new ArrayList<>();
    chosen.forEach(log -> queues.add(new ArrayDeque<>(answer(log))));
    int sign = order == BY_PARTITION ? 0 : order == NEWEST_FIRST ? -1 : 1;
    List<RecordSnapshot> answer = new ArrayList<>();
    queues.removeIf(Deque::isEmpty);
    while (!queues.isEmpty() && answer.size() < limit) {
      // Of equals, min gives the first.
      answer.add(
          Collections.min(queues, Comparator.comparing(each -> sign * each.element().timestamp()))
              .remove());
      queues.removeIf(Deque::isEmpty);
    }
    return answer;
  }

  private List<RecordSnapshot> answer(Log log) {
    long start = fromTime != null ? firstAt(log, fromTime) : 0;
    long from = fromOffsets.getOrDefault(log, beforeEnd != null ? log.end - beforeEnd : start);
    long end = toTime != null ? firstAt(log, toTime) : log.end;
    long to = Math.min(end, toOffsets.getOrDefault(log, end));
    List<RecordSnapshot> records = new ArrayList<>(log.records);
    records.removeIf(record -> record.offset() < from || record.offset() >= to);
    records.removeIf(record -> key != null && !key.equals(record.key()));
    records.removeIf(
        record ->
            window != null && (record.timestamp() < window[0] || record.timestamp() >= window[1]));
    if (last != null && last < records.size()) {
      records.subList(0, records.size() - last.intValue()).clear();
    }
    if (order == NEWEST_FIRST) {
      Collections.reverse(records);
    }
    return records;
  }

  private static long firstAt(Log log, long time) {
    return log.records.stream()
        .filter(record -> record.timestamp() >= time)
        .mapToLong(RecordSnapshot::offset)
        .findFirst()
        .orElse(log.end);
  }

  @Override
  public String toString() {
    return String.join(".", calls) + (follows ? ", perhaps following" : "");
  }
}
