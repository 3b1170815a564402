package io.recordcache.testkit;

import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.common.TopicPartition;

/** One transactional producer on one partition. Each step is in the log when it returns. */
public final class Transactions implements AutoCloseable {
  private final KafkaCluster cluster;
  private final TopicPartition partition;
  private final KafkaProducer<byte[], byte[]> producer;
  private boolean open;

  Transactions(KafkaCluster cluster, TopicPartition partition) {
    this.cluster = cluster;
    this.partition = partition;
    producer =
        cluster.producer(
            Map.of(
                "transactional.id",
                Topics.uniqueName("transactions"),
                "transaction.timeout.ms",
                600_000,
                "linger.ms",
                0));
    producer.initTransactions();
  }

  /** Writes a batch of one record, beginning a transaction if none is open. */
  public Transactions write(String key, String value) {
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
