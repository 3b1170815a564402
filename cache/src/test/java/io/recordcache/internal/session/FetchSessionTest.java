package io.recordcache.internal.session;

import static org.apache.kafka.common.acl.AclOperation.READ;
import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.connection.ConsumerParts;
import io.recordcache.internal.connection.Outbox;
import io.recordcache.internal.failure.Failures;
import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.internal.transport.Route;
import io.recordcache.internal.wire.Wire;
import io.recordcache.storage.PartitionKey;
import io.recordcache.testkit.Access;
import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Security;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.FetchSessionIdNotFoundException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What a real broker does with a session, on which the renewal of leases by its requests rests. */
@Tag("core")
@Timeout(120)
class FetchSessionTest {
  private final KafkaCluster kafka = KafkaCluster.sharedSecured();
  private final String topic = kafka.topics().create(2);
  private final TopicPartition second = new TopicPartition(topic, 1);
  private final KafkaConsumer<byte[], byte[]> consumer =
      kafka.consumer(kafka.security().clientConfig(Access.PLAIN, Security.ALICE));
  private final Outbox outbox = new Outbox(ConsumerParts.of(consumer).client());
  private final FetchSender sender = new FetchSender(this::send);
  private final List<BrokerRequest> sent = new ArrayList<>();
  private Node broker;
  private List<Fetch.Part> parts;

  @BeforeEach
  void openASession() {
    kafka.security().grant(Security.ALICE, topic, READ);
    kafka.records().write(second, "value", 2);
    TopicDescription description = kafka.topics().describe(topic);
    broker = description.partitions().get(0).leader();
    UUID id = Wire.topicId(description.topicId());
    parts = List.of(part(id, 0, 0), part(id, 1, 2));
    poll();
  }

  private Fetch.Part part(UUID id, int partition, long offset) {
    Route route = new Route(new PartitionKey("cluster", topic, id, partition), broker.id(), 0, 2);
    return new Fetch.Part(route, offset, 1 << 20);
  }

  @AfterEach
  void close() {
    consumer.close();
  }

  private List<Reply> poll() {
    sent.clear();
    return finish(sender.fetch(new Fetch(broker.id(), parts, true, 1, 1, 1 << 20)));
  }

  /** Polls, and checks that the request named no partition. */
  private List<Reply> pollSilently() {
    List<Reply> replies = poll();
    assertThat(sent)
        .singleElement()
        .matches(each -> each.isIncremental() && each.named().isEmpty());
    return replies;
  }

  private CompletableFuture<BrokerResponse> send(BrokerRequest request) {
    sent.add(request);
    return outbox
        .submit(broker, Wire.request(request, ""), 60_000)
        .thenApply(response -> Wire.response(request, response));
  }

  private <T> T finish(CompletableFuture<T> result) {
    while (!result.isDone()) {
      outbox.poll(() -> 10, System.currentTimeMillis());
    }
    return result.join();
  }

  @Test
  void partitionsThatAreLeftOutHaveTheirLastWatermarks() {
    assertThat(pollSilently())
        .extracting(Reply::watermarks)
        .containsExactly(new Watermarks(0, 0, 0), new Watermarks(0, 2, 2));
  }

  @Test
  void everyRequestIsAuthorizedForPartitionsThatItDoesNotName() {
    pollSilently();
    kafka.security().revoke(Security.ALICE, topic, READ);
    for (int repeat = 0; repeat < 2; repeat++) {
      assertThat(pollSilently())
          .allMatch(each -> each.error() instanceof TopicAuthorizationException);
    }

    kafka.security().grant(Security.ALICE, topic, READ);
    assertThat(pollSilently()).allMatch(each -> each.watermarks().isKnown());
  }

  @Test
  void aNewLogStartAndNewRecordsAreReported() {
    kafka.topics().deleteRecordsBefore(second, 1);
    assertThat(pollSilently().get(1).watermarks()).isEqualTo(new Watermarks(1, 2, 2));

    kafka.records().write(second, "late", 1);
    assertThat(pollSilently().get(1).hasBatches()).isTrue();
  }

  @Test
  void aRecreatedTopicIsAnErrorEvenWithTheSameWatermarks() {
    kafka.topics().recreate(topic);

    assertThat(pollSilently()).allMatch(each -> Failures.isRetriable(each.error()));
  }

  @Test
  void aSessionThatTheBrokerHasDroppedIsReplacedWithinTheSameFetch() {
    pollSilently();
    Fetch none = new Fetch(broker.id(), List.of(), false, 0, 0, 1);
    finish(send(BrokerRequest.full(none, sent.get(0).sessionId(), BrokerRequest.SESSIONLESS)));

    assertThat(poll()).allMatch(each -> each.watermarks().isKnown());
    assertThat(sent).extracting(BrokerRequest::isIncremental).containsExactly(true, false);
    pollSilently();
  }

  @Test
  void closingFreesTheBrokersSlot() {
    pollSilently();
    BrokerRequest last = sent.get(0);

    finish(sender.closeSession(broker.id()));

    assertThat(finish(send(last)).error()).isInstanceOf(FetchSessionIdNotFoundException.class);
  }
}
