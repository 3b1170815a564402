package io.recordcache.testkit;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.AbortTransactionSpec;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ProducerState;
import org.apache.kafka.clients.admin.TransactionDescription;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/** One transactional producer on one partition. Each step is in the log when it returns. */
public final class Transactions implements AutoCloseable {
  private final KafkaCluster cluster;
  private final TopicPartition partition;
  private final KafkaProducer<byte[], byte[]> producer;
  private final String id = Topics.uniqueName("transactions");
  private boolean open;

  Transactions(KafkaCluster cluster, TopicPartition partition) {
    this.cluster = cluster;
    this.partition = partition;
    producer =
        cluster.producer(
            Map.of("transactional.id", id, "transaction.timeout.ms", 600_000, "linger.ms", 0));
    producer.initTransactions();
  }

  /** Writes a batch of one record, beginning a transaction if none is open. */
  public Transactions write(String key, @Nullable String value) {
    if (!open) {
      producer.beginTransaction();
      open = true;
    }
    Wait.result(producer.send(Records.of(partition, key, value)));
    return this;
  }

  /** Commits, and waits for the marker. Nothing else may write to the partition meanwhile. */
  public Transactions commit() {
    return end(producer::commitTransaction);
  }

  /** Aborts, and waits for the marker. Nothing else may write to the partition meanwhile. */
  public Transactions abort() {
    return end(producer::abortTransaction);
  }

  /**
   * Has the leader write an abort marker for this producer behind its coordinator's back, as an
   * operator does for a hanging transaction. None need be open.
   */
  public Transactions forceAbort() {
    Admin admin = cluster.admin();
    TransactionDescription described =
        Wait.result(admin.describeTransactions(List.of(id)).description(id));
    Optional<ProducerState> known =
        Wait.result(admin.describeProducers(List.of(partition)).partitionResult(partition))
            .activeProducers()
            .stream()
            .filter(state -> state.producerId() == described.producerId())
            .findAny();
    AbortTransactionSpec marker =
        new AbortTransactionSpec(
            partition,
            described.producerId(),
            known.map(ProducerState::producerEpoch).orElse(described.producerEpoch()).shortValue(),
            known.map(state -> state.coordinatorEpoch().orElse(0)).orElse(0));
    Wait.result(admin.abortTransaction(marker).all());
    return this;
  }

  private Transactions end(Runnable ending) {
    long before = cluster.topics().endOffset(partition);
    ending.run();
    open = false;
    Wait.until(partition + " has the marker", () -> cluster.topics().endOffset(partition) > before);
    return this;
  }

  @Override
  public void close() {
    producer.close();
  }
}
