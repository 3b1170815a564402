package io.recordcache.cli.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Produces in transactions and reads them in a group, in a JVM of its own, since only a whole JVM
 * can be given host names. Its arguments are a topic of three partitions and a file of settings.
 *
 * <p>It answers each line of input once a transaction that began later has been read. At the end of
 * its input it replays the topic, and fails unless both readings have each record once, in order.
 */
final class TransactingClient {
  private final Properties config = new Properties();
  private final String topic;
  private int committed;

  private TransactingClient(String topic, Path settings) throws IOException {
    this.topic = topic;
    try (Reader reader = Files.newBufferedReader(settings)) {
      config.load(reader);
    }
    config.putAll(
        Map.of("group.id", topic, "transactional.id", topic, "auto.offset.reset", "earliest"));
    config.putAll(
        Map.of(
            "isolation.level",
            "read_committed",
            "fetch.max.wait.ms",
            "50",
            "reconnect.backoff.max.ms",
            "200",
            "max.block.ms",
            "120000"));
  }

  public static void main(String[] arguments) throws IOException {
    new TransactingClient(arguments[0], Path.of(arguments[1])).run();
  }

  private void run() {
    AtomicInteger asked = new AtomicInteger();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    CompletableFuture<?> ended =
        CompletableFuture.runAsync(() -> input.lines().forEach(line -> asked.incrementAndGet()));
    try (var producer =
            new KafkaProducer<>(config, new StringSerializer(), new StringSerializer());
        var member = consumer();
        var replay = consumer()) {
      producer.initTransactions();
      member.subscribe(List.of(topic));
      int[] next = new int[3];
      for (int answered = 0; !ended.isDone(); ) {
        int due = asked.get();
        producer.beginTransaction();
        for (int partition = 0; partition < 3; partition++) {
          var unused =
              producer.send(new ProducerRecord<>(topic, partition, "number", "" + committed));
        }
        producer.commitTransaction();
        committed++;
        readAll(member, next);
        member.commitSync();
        for (; answered < due; answered++) {
          System.out.println("flows");
        }
        member.poll(Duration.ofMillis(200)).forEach(record -> check(record, next));
      }
      replay.assign(member.assignment());
      replay.seekToBeginning(member.assignment());
      readAll(replay, new int[3]);
    }
  }

  private KafkaConsumer<String, String> consumer() {
    return new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer());
  }

  private void readAll(KafkaConsumer<String, String> consumer, int[] next) {
    while (Arrays.stream(next).anyMatch(count -> count < committed)) {
      consumer.poll(Duration.ofSeconds(1)).forEach(record -> check(record, next));
    }
  }

  private static void check(ConsumerRecord<String, String> record, int[] next) {
    if ("number".equals(record.key())
        && Integer.parseInt(record.value()) != next[record.partition()]++) {
      throw new IllegalStateException("Lost or repeated before " + record);
    }
  }
}
