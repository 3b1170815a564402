package io.recordcache;

import static io.recordcache.TableChecks.value;
import static io.recordcache.TableChecks.write;
import static io.recordcache.TableStatus.State.CURRENT;
import static io.recordcache.TableStatus.State.FAILED;
import static io.recordcache.TableStatus.State.LOADING;
import static io.recordcache.TableStatus.State.STALE;
import static io.recordcache.testkit.Security.ALICE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.kafka.common.acl.AclOperation.DESCRIBE;
import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import io.recordcache.micrometer.RecordTableMetrics;
import io.recordcache.storage.RecordStorage;
import io.recordcache.testkit.Access;
import io.recordcache.testkit.KafkaCluster;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A table's status, its meters and its log tell the truth. */
@Tag("slow")
class TableStatusTest extends OnSharedBroker {
  private final PrintStream console = System.err;
  private final ByteArrayOutputStream log = new ByteArrayOutputStream();
  private final MeterRegistry registry = new SimpleMeterRegistry();

  @BeforeEach
  void captureLog() {
    System.setErr(new PrintStream(log, true, UTF_8));
  }

  @AfterEach
  void restoreLog() {
    System.setErr(console);
    console.print(log.toString(UTF_8));
  }

  private long logged(String text) {
    return log.toString(UTF_8).lines().filter(line -> line.contains(text)).count();
  }

  private RecordTable<String, String> open(RecordCache cache, String topic) {
    RecordTable<String, String> table = TableChecks.of(cache, topic);
    new RecordTableMetrics(table, "watched").bindTo(registry);
    return table;
  }

  private double meter(String name) {
    return registry.get("recordcache.table." + name).tag("table", "watched").gauge().value();
  }

  private void awaitState(RecordTable<?, ?> table, TableStatus.State state) {
    eventually()
        .until(
            () ->
                table.status().state() == state
                    && meter("state") == List.of(LOADING, CURRENT, STALE, FAILED).indexOf(state));
  }

  @Test
  void valuesThatDoNotFitAreLoggedOnceThoughTheSizeNeededGrows() {
    TopicPartition partition = kafka.topics().createPartition();
    IntFunction<String> record = key -> key + "=" + "x".repeat(10_000);
    write(kafka, partition, IntStream.range(0, 200).mapToObj(record).toArray(String[]::new));
    try (RecordCache cache = Caches.on(relay).storage(RecordStorage.inMemory(1 << 20)).build()) {
      RecordTable<String, String> table = open(cache, partition.topic());
      Callable<Long> needed = () -> table.status().storageBytesNeeded().orElse(0);
      eventually().until(needed, bytes -> bytes > 0);

      write(kafka, partition, IntStream.range(200, 800).mapToObj(record).toArray(String[]::new));
      eventually().until(needed, bytes -> bytes > 6 << 20);
    }
    assertThat(logged("table " + partition.topic() + " do not fit its storage of 1 MiB")).isOne();
  }

  @Test
  void throughLoadingAndARebuild() throws Exception {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "x".repeat(10_000), 200);
    ObjectName bean =
        new ObjectName("io.recordcache:type=RecordTable,name=status,topic=" + partition.topic());
    MBeanServer jmx = ManagementFactory.getPlatformMBeanServer();
    relay.bandwidth(16_000_000);
    try (RecordCache cache =
        Caches.on(relay, Map.of("client.id", "status"))
            .storage(RecordStorage.inMemory(1 << 20))
            .build()) {
      RecordTable<String, String> table = open(cache, partition.topic());
      TableStatus loading = eventually().until(table::status, status -> status.size() > 0);
      assertThat(loading.state()).isEqualTo(LOADING);
      assertThat(loading.lag()).isPositive().isEqualTo(200 - loading.size());
      assertThat(loading.confirmationAge()).isEmpty();

      relay.bandwidth(0);
      awaitState(table, CURRENT);
      TableStatus current = table.status();
      assertThat(current.lag()).isZero();
      assertThat(current.indexBytes()).isBetween(200L * 32, 200L * 100);
      assertThat(current.confirmationAge()).isPresent();
      assertThat(current.failure()).isEmpty();
      assertThat(meter("keys")).isEqualTo(200);
      assertThat(meter("index")).isEqualTo((double) current.indexBytes());
      assertThat(jmx.getAttribute(bean, "Size")).isEqualTo(200L);

      relay.stall();
      cache.invalidate(partition);
      assertThat(table.status().state()).isEqualTo(LOADING);
      relay.resume();
      awaitState(table, CURRENT);

      table.close();
      assertThat(table.status().state()).isEqualTo(FAILED);
      assertThat(jmx.isRegistered(bean)).isFalse();
    }
  }

  @Test
  void whileTheBrokerIsPausedCallsWaitOnlyUntilTheTableHasFailed() {
    TopicPartition partition = kafka.topics().createPartition();
    write(kafka, partition, "key=value");
    try (RecordCache cache =
        Caches.on(relay, Map.of("default.api.timeout.ms", 2500))
            .maxStaleness(Duration.ofSeconds(1))
            .build()) {
      RecordTable<String, String> table = open(cache, partition.topic());
      awaitState(table, CURRENT);
      RecordReader follower = table.follow();
      DerivedMap caughtUp = new DerivedMap(table);
      caughtUp.take(1);
      assertThat(caughtUp.reader.next(Duration.ZERO)).isFalse();
      long staleBefore = logged(partition.topic() + " is STALE");

      relay.stall();
      // The log must come without anybody asking.
      eventually().until(() -> logged(partition.topic() + " is STALE") > staleBefore);
      assertThat(table.status().state()).isIn(STALE, FAILED);
      assertThat(table.status().confirmationAge().orElseThrow())
          .isGreaterThanOrEqualTo(Duration.ofSeconds(1));
      assertThat(meter("confirmation.age")).isGreaterThanOrEqualTo(1);
      assertThat(follower.next(Duration.ZERO)).isFalse();
      Future<?> waiting = inBackground(() -> table.get("key"));
      // So late that the table fails well before the future's own time is up.
      eventually().until(() -> meter("confirmation.age") >= 3);
      Future<?> visible = table.whenVisible(partition, 1);
      assertThat(failureOf(waiting)).isInstanceOf(TimeoutException.class);
      awaitState(table, FAILED);

      assertThat(table.status().failure()).containsInstanceOf(TimeoutException.class);
      assertThat(table.ready()).isCompleted();
      assertThat(table.whenVisible(partition, 1)).isCompletedExceptionally();
      assertThat(failureOf(visible))
          .isInstanceOf(TimeoutException.class)
          .hasMessageNotContaining("to become visible");
      assertThatThrownBy(() -> caughtUp.reader.next(Duration.ZERO))
          .isInstanceOf(TimeoutException.class);
      Future<?> atOnce = table.getAsync("key");
      assertThat(atOnce).isDone();
      assertThat(failureOf(atOnce)).isInstanceOf(TimeoutException.class);
      assertThat(logged(partition.topic() + " is STALE")).isEqualTo(staleBefore + 1);
      assertThat(logged(partition.topic() + " has FAILED")).isOne();

      relay.resume();
      awaitState(table, CURRENT);
      assertThat(value(table, "key")).isEqualTo("value");
      assertThat(follower.next(PATIENCE)).isTrue();
    }
  }

  @Test
  void throughARevokedRead() {
    KafkaCluster secured = KafkaCluster.sharedSecured();
    TopicPartition partition = secured.topics().createPartition();
    secured.security().grant(ALICE, partition.topic(), READ, DESCRIBE);
    try (RecordCache cache =
        RecordCache.builder(secured.security().clientConfig(Access.PLAIN, ALICE)).build()) {
      RecordTable<String, String> table = open(cache, partition.topic());
      awaitState(table, CURRENT);
      Future<?> visible = table.whenVisible(partition, 0);
      Future<?> change = inBackground(table.follow()::next);
      RecordReader polled = table.follow();

      secured.security().revoke(ALICE, partition.topic(), READ);

      awaitState(table, FAILED);
      assertThatThrownBy(() -> table.get("absent")).isInstanceOf(TopicAuthorizationException.class);
      assertThat(table.status().failure()).containsInstanceOf(TopicAuthorizationException.class);
      assertThat(failureOf(visible)).isInstanceOf(TopicAuthorizationException.class);
      assertThat(failureOf(change)).isInstanceOf(TopicAuthorizationException.class);
      assertThatThrownBy(table::refresh).isInstanceOf(TopicAuthorizationException.class);
      assertThatThrownBy(() -> polled.next(Duration.ZERO))
          .isInstanceOf(TopicAuthorizationException.class);
      secured.security().grant(ALICE, partition.topic(), READ);
      awaitState(table, CURRENT);
      assertThat(logged(partition.topic() + " has FAILED")).isOne();
    }
  }

  @Test
  void aFullIndexSaysHowMuchItNeeds() {
    TopicPartition partition = kafka.topics().createPartition();
    kafka.records().write(partition, "value", 10_000);
    long needed;
    try (RecordCache cache = trusting().indexBytes(100_000).build()) {
      RecordTable<String, String> table = open(cache, partition.topic());
      awaitState(table, FAILED);
      assertThat(meter("index")).isZero();
      String message = table.status().failure().orElseThrow().getMessage();
      needed = Long.parseLong(message.replaceAll(".*needs up to (\\d+) bytes.*", "$1"));
    }

    assertThat(needed).isBetween(400_000L, 600_000L);
    try (RecordCache cache = trusting().indexBytes(needed).build()) {
      assertThat(TableChecks.of(cache, partition.topic()).size()).isEqualTo(10_000);
    }
  }

  @Test
  void aKeyInTwoPartitionsIsCountedAndLoggedOnce() {
    String topic = kafka.topics().create(2);
    write(kafka, new TopicPartition(topic, 0), "a=1", "b=1", "c=1");
    write(kafka, new TopicPartition(topic, 1), "a=2", "b", "a=3");
    write(kafka, new TopicPartition(topic, 0), "a=4");
    try (RecordCache cache = trusting().build()) {
      RecordTable<String, String> table = open(cache, topic);
      table.refresh();

      assertThat(meter("keys.in.several.partitions")).isEqualTo(2);
      assertThat(logged(topic + " has a key in several partitions")).isOne();
    }
  }
}
