package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.recordcache.testkit.Seeds;
import io.recordcache.testkit.Topics;
import io.recordcache.testkit.Transactions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MutableRecordBatch;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.requests.FetchResponse;
import org.apache.kafka.common.requests.MetadataRequest;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Test;

/** Sends the same random fetches, in every version, to a broker and through the proxy. */
class DifferentialIT extends Served {
  private static final int FETCHES_PER_VERSION = Boolean.getBoolean("recordcache.soak") ? 1500 : 60;

  private static final int FIRST_WITH_LAST_FETCHED_EPOCH = 12;

  private record Log(TopicPartition partition, Uuid topicId, long end, int leaderEpoch) {}

  private record Wanted(
      Log log, long offset, int maxBytes, int leaderEpoch, int lastFetchedEpoch) {}

  private record Limits(int version, boolean committed, int maxBytes) {}

  private final Random random = new Random(Seeds.forTest(getClass()));
  private final Set<Errors> errorsSeen = EnumSet.noneOf(Errors.class);

  @Test
  void everyVersionIsAnsweredAsTheBrokerAnswersIt() {
    List<Log> logs = logs();
    long hitsBefore = PROXY.metric("recordcache_hits_total");
    try (RawClient broker = RawClient.to(CLUSTER.broker(0).address());
        RawClient proxy = new RawClient(PROXY.port(0))) {
      ApiVersionsResponseData.ApiVersion offered = fetchVersions(broker);
      assertThat(fetchVersions(proxy)).isEqualTo(offered);
      List<Integer> versions = new ArrayList<>();
      for (int version = offered.minVersion(); version <= offered.maxVersion(); version++) {
        versions.addAll(Collections.nCopies(FETCHES_PER_VERSION, version));
      }
      Collections.shuffle(versions, random);
      for (int version : versions) {
        Limits limits = new Limits(version, random.nextBoolean(), pick(1, 5000, 1 << 20, 1 << 20));
        compare(broker, proxy, limits, wanted(logs, version));
      }
      lastFetchedEpochsAreCheckedAndCached(broker, proxy, logs.get(6), offered.maxVersion());
    }
    assertThat(PROXY.metric("recordcache_hits_total") - hitsBefore).isGreaterThan(200);
    assertThat(errorsSeen)
        .contains(
            Errors.NONE,
            Errors.OFFSET_OUT_OF_RANGE,
            Errors.NOT_LEADER_OR_FOLLOWER,
            Errors.FENCED_LEADER_EPOCH,
            Errors.UNKNOWN_LEADER_EPOCH,
            Errors.UNKNOWN_TOPIC_ID,
            Errors.UNKNOWN_TOPIC_OR_PARTITION);
  }

  /** The log has 150 records of epoch 0, and then 20 of its leader's epoch. */
  private void lastFetchedEpochsAreCheckedAndCached(
      RawClient broker, RawClient proxy, Log log, int lastVersion) {
    for (int version = FIRST_WITH_LAST_FETCHED_EPOCH; version <= lastVersion; version++) {
      Limits limits = new Limits(version, false, 1 << 20);
      for (Wanted right :
          List.of(
              new Wanted(log, 10, 3000, -1, 0),
              new Wanted(log, 150, 3000, -1, 0),
              new Wanted(log, 160, 3000, -1, log.leaderEpoch))) {
        compare(broker, proxy, limits, List.of(right));
        RELAY.resetCounters();
        assertThat(batches(proxy.fetchOne(request(limits, List.of(right)), version))).isNotEmpty();
        assertThat(RELAY.traffic().recordBytes()).as("%s in version %d", right, version).isZero();
      }
      List<Wanted> diverging = List.of(new Wanted(log, 160, 3000, -1, 0));
      compare(broker, proxy, limits, diverging);
      assertThat(proxy.fetchOne(request(limits, diverging), version).divergingEpoch().endOffset())
          .isEqualTo(150);
    }
  }

  private static ApiVersionsResponseData.ApiVersion fetchVersions(RawClient client) {
    client.send(new ApiVersionsRequestData(), 0);
    return client.receive(ApiVersionsResponseData.class).apiKeys().find(ApiKeys.FETCH.id);
  }

  /** Logs that broker 0 leads, follows, or knows nothing of. None changes while it is read. */
  private List<Log> logs() {
    List<TopicPartition> led = topicOn(0, 4);
    List<TopicPartition> replicated = topic(3);
    List<TopicPartition> elsewhere = topicOn(1, 1);
    List<TopicPartition> zstd = topicOn(0, 1);
    CLUSTER.topics().configure(zstd.get(0).topic(), Map.of("compression.type", "zstd"));
    fill(List.of(led.get(0), led.get(1), replicated.get(1), replicated.get(2), zstd.get(0)), 150);
    CLUSTER.topics().deleteRecordsBefore(led.get(1), 37);
    try (Transactions one = CLUSTER.records().transactions(led.get(2));
        Transactions two = CLUSTER.records().transactions(led.get(2))) {
      for (int round = 0; round < 8; round++) {
        one.write("one", "a" + round);
        two.write("two", "b" + round);
        one.write("one", "c" + round);
        for (Transactions each : List.of(one, two)) {
          var unused = random.nextBoolean() ? each.commit() : each.abort();
        }
      }
    }
    CLUSTER.topics().awaitNoOpenTransaction(led.get(2));
    // Now it has records of epoch 0, and a higher epoch for a client to lag behind.
    CLUSTER.leaders().move(replicated.get(2), 0);
    fill(List.of(replicated.get(2)), 20);
    List<Log> logs = new ArrayList<>();
    for (List<TopicPartition> topic : List.of(led, replicated, elsewhere, zstd)) {
      Uuid id = CLUSTER.topics().describe(topic.get(0).topic()).topicId();
      for (TopicPartition each : topic) {
        logs.add(new Log(each, id, CLUSTER.topics().endOffset(each), leaderEpoch(each)));
      }
    }
    logs.add(new Log(new TopicPartition(led.get(0).topic(), 99), logs.get(0).topicId, 0, 0));
    logs.add(new Log(new TopicPartition(Topics.uniqueName("absent"), 0), Uuid.randomUuid(), 0, 0));
    try (RawClient broker = RawClient.to(CLUSTER.broker(0).address())) {
      Log followed = logs.get(5);
      FetchRequestData request = RawClient.fetch(followed.partition, followed.topicId, 0);
      await().until(() -> broker.fetchOne(request, 13).highWatermark() == followed.end);
    }
    return logs;
  }

  private static int leaderEpoch(TopicPartition partition) {
    try (RawClient leader = RawClient.to(CLUSTER.leaders().of(partition).address())) {
      leader.send(
          new MetadataRequest.Builder(List.of(partition.topic()), false).build().data(), 12);
      return leader
          .receive(MetadataResponseData.class)
          .topics()
          .find(partition.topic())
          .partitions()
          .stream()
          .filter(each -> each.partitionIndex() == partition.partition())
          .findAny()
          .orElseThrow()
          .leaderEpoch();
    }
  }

  private List<Wanted> wanted(List<Log> logs, int version) {
    List<Log> shuffled = new ArrayList<>(logs);
    Collections.shuffle(shuffled, random);
    List<Wanted> wanted = new ArrayList<>();
    for (Log log : shuffled.subList(0, pick(1, 1, 2, 3, 5))) {
      int end = (int) log.end;
      int inside = random.nextInt(end + 1);
      int epoch = log.leaderEpoch;
      wanted.add(
          new Wanted(
              log,
              pick(inside, inside, inside, inside, inside, 0, end, end + 1, -1),
              pick(0, 3000, 40_000, 1 << 20, 1 << 20),
              pick(-1, -1, -1, epoch, epoch, epoch, epoch - 1, epoch + 1),
              version < FIRST_WITH_LAST_FETCHED_EPOCH ? -1 : pick(-1, -1, 0, 0, epoch, epoch + 1)));
    }
    return wanted;
  }

  private int pick(int... choices) {
    return choices[random.nextInt(choices.length)];
  }

  /**
   * Beside another partition's records, a partition may have to wait for the next fetch, as it may
   * with a broker. So this asks again for those, until each has had the broker's own answer.
   */
  private void compare(RawClient broker, RawClient proxy, Limits limits, List<Wanted> wanted) {
    FetchRequestData request = request(limits, wanted);
    FetchResponseData response = proxy.ask(request, limits.version);
    String subject = limits + " " + wanted + " got " + response;
    assertThat(response.errorCode()).as(subject).isZero();
    assertThat(RawClient.partitions(response)).as(subject).hasSameSizeAs(wanted);
    checkLimits(limits, wanted, response, subject);
    List<Wanted> left = new ArrayList<>();
    for (Wanted each : wanted) {
      FetchResponseData.PartitionData actual = find(response, each);
      Wanted whole =
          new Wanted(each.log, each.offset, 1 << 20, each.leaderEpoch, each.lastFetchedEpoch);
      FetchResponseData reference =
          broker.ask(
              request(new Limits(limits.version, limits.committed, 1 << 20), List.of(whole)),
              limits.version);
      FetchResponseData.PartitionData expected = find(reference, each);
      if (actual.errorCode() == 0
          && batches(actual).isEmpty()
          && (expected.errorCode() != 0 || !batches(expected).isEmpty())) {
        assertThat(actual.highWatermark()).as(subject).isEqualTo(each.log.end);
        left.add(each);
        continue;
      }
      errorsSeen.add(Errors.forCode(actual.errorCode()));
      assertThat(withoutRecords(actual)).as(subject).isEqualTo(withoutRecords(expected));
      int count = batches(actual).size();
      assertThat(batches(expected)).as(subject).hasSizeGreaterThanOrEqualTo(count);
      assertThat(batches(actual)).as(subject).isEqualTo(batches(expected).subList(0, count));
      assertThat(skipped(actual, count)).as(subject).isEqualTo(skipped(expected, count));
      for (FetchResponseData.NodeEndpoint hint : reference.nodeEndpoints()) {
        assertThat(response.nodeEndpoints().find(hint.nodeId()))
            .as(subject)
            .isEqualTo(hint.duplicate().setPort(PROXY.port(hint.nodeId())));
      }
    }
    if (!left.isEmpty()) {
      assertThat(left).as("something is answered: " + subject).hasSizeLessThan(wanted.size());
      compare(broker, proxy, limits, left);
    }
  }

  /** Only a response's one batch may pass a limit. */
  private static void checkLimits(
      Limits limits, List<Wanted> wanted, FetchResponseData response, String subject) {
    int total = 0;
    int exempt = 0;
    for (Wanted each : wanted) {
      List<MutableRecordBatch> batches = batches(find(response, each));
      int size = batches.stream().mapToInt(RecordBatch::sizeInBytes).sum();
      total += size;
      if (size > Math.min(each.maxBytes, limits.maxBytes)) {
        assertThat(batches).as(subject).hasSize(1);
        assertThat(exempt).as(subject).isZero();
        exempt = size;
      }
    }
    assertThat(total).as(subject).isLessThanOrEqualTo(Math.max(limits.maxBytes, exempt));
  }

  private static FetchRequestData request(Limits limits, List<Wanted> wanted) {
    FetchRequestData request =
        new FetchRequestData()
            .setMinBytes(1)
            .setMaxBytes(limits.maxBytes)
            .setIsolationLevel((byte) (limits.committed ? 1 : 0));
    for (Wanted each : wanted) {
      RawClient.add(request, each.log.partition, each.log.topicId, each.offset)
          .setPartitionMaxBytes(each.maxBytes)
          .setCurrentLeaderEpoch(each.leaderEpoch)
          .setLastFetchedEpoch(each.lastFetchedEpoch);
    }
    return request;
  }

  private static FetchResponseData.PartitionData find(FetchResponseData response, Wanted wanted) {
    Log log = wanted.log;
    return response.responses().stream()
        .filter(t -> t.topicId().equals(log.topicId) || t.topic().equals(log.partition.topic()))
        .flatMap(topic -> topic.partitions().stream())
        .filter(each -> each.partitionIndex() == log.partition.partition())
        .findAny()
        .orElseThrow();
  }

  private static FetchResponseData.PartitionData withoutRecords(
      FetchResponseData.PartitionData partition) {
    return partition.duplicate().setRecords(null).setAbortedTransactions(null);
  }

  private static List<MutableRecordBatch> batches(FetchResponseData.PartitionData partition) {
    return Utils.toList(((MemoryRecords) FetchResponse.recordsOrFail(partition)).batchIterator());
  }

  /** The offsets of the batches that a consumer drops as aborted, among the first so many. */
  private static List<Long> skipped(FetchResponseData.PartitionData partition, int count) {
    List<FetchResponseData.AbortedTransaction> ahead =
        new ArrayList<>(Objects.requireNonNullElse(partition.abortedTransactions(), List.of()));
    Set<Long> aborting = new HashSet<>();
    List<Long> skipped = new ArrayList<>();
    for (RecordBatch batch : batches(partition).subList(0, count)) {
      ahead.stream()
          .filter(each -> each.firstOffset() <= batch.lastOffset())
          .forEach(each -> aborting.add(each.producerId()));
      ahead.removeIf(each -> each.firstOffset() <= batch.lastOffset());
      if (batch.isControlBatch()) {
        if (ControlRecordType.parse(batch.iterator().next().key()) == ControlRecordType.ABORT) {
          aborting.remove(batch.producerId());
        }
      } else if (aborting.contains(batch.producerId())) {
        skipped.add(batch.baseOffset());
      }
    }
    return skipped;
  }
}
