package io.recordcache.cli.serve;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.testkit.ProxyProcess;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.requests.FetchResponse;

/**
 * Clients that replay one broker's partitions as librdkafka does: with no fetch session, every
 * partition in every fetch, and another one first each time.
 */
record Replayers(List<TopicPartition> partitions, int partitionMaxBytes, int maxBytes) {
  private static final int VERSION = 11;

  /** With librdkafka's default limits. */
  Replayers(List<TopicPartition> partitions) {
    this(partitions, 1 << 20, 50 << 20);
  }

  /** Appends batches of about a size to each partition. */
  static void fill(List<TopicPartition> partitions, int batchBytes, int batches) {
    Served.CLUSTER
        .topics()
        .configure(
            partitions.get(0).topic(),
            Map.of("max.message.bytes", Integer.toString(2 * batchBytes + 1000)));
    byte[] value = new byte[batchBytes];
    List<ProducerRecord<byte[], byte[]>> records = new ArrayList<>();
    for (int n = 0; n < batches; n++) {
      partitions.forEach(
          each -> records.add(new ProducerRecord<>(each.topic(), each.partition(), null, value)));
    }
    Served.CLUSTER
        .records()
        .write(
            Map.of(
                "batch.size",
                0,
                "max.request.size",
                2 * batchBytes + (1 << 20),
                "buffer.memory",
                64 << 20),
            records);
  }

  /** Has several start together, and checks that each gets every batch once and in order. */
  void run(ProxyProcess proxy, int clients, long end)
      throws InterruptedException, ExecutionException {
    ExecutorService threads = Executors.newFixedThreadPool(clients);
    try {
      Callable<Void> client =
          () -> {
            try (RawClient connection = new RawClient(proxy.port(0))) {
              replay(connection, end);
            }
            return null;
          };
      for (Future<Void> done :
          threads.invokeAll(
              Collections.nCopies(clients, client),
              2 * Reading.LIMIT.toSeconds(),
              TimeUnit.SECONDS)) {
        assertThat(done.isCancelled()).as("a client starved").isFalse();
        done.get();
      }
    } finally {
      threads.shutdownNow();
    }
  }

  private void replay(RawClient connection, long end) {
    // The proxy serves fetches once it has seen that the cluster wants no login.
    connection.send(new MetadataRequestData(), 12);
    connection.receive(MetadataResponseData.class);
    long[] positions = new long[partitions.size()];
    for (int first = 0; Arrays.stream(positions).anyMatch(position -> position < end); first++) {
      FetchRequestData request =
          new FetchRequestData().setMaxBytes(maxBytes).setMinBytes(1).setMaxWaitMs(500);
      for (int n = 0; n < positions.length; n++) {
        int index = (first + n) % positions.length;
        RawClient.add(request, partitions.get(index), Uuid.ZERO_UUID, positions[index])
            .setPartitionMaxBytes(partitionMaxBytes);
      }
      for (FetchResponseData.PartitionData answer :
          RawClient.partitions(connection.ask(request, VERSION))) {
        assertThat(answer.errorCode()).isZero();
        assertThat(answer.highWatermark()).isEqualTo(end);
        for (RecordBatch batch : FetchResponse.recordsOrFail(answer).batches()) {
          assertThat(batch.baseOffset()).isEqualTo(positions[answer.partitionIndex()]);
          positions[answer.partitionIndex()] = batch.nextOffset();
        }
      }
    }
  }
}
