package io.recordcache.engines;

import java.util.HashMap;
import java.util.Map;
import java.util.zip.CRC32;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.connector.kafka.source.reader.deserializer.KafkaRecordDeserializationSchema;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/**
 * Reads a topic up to its present end, and prints for each partition its number, its count of
 * records, and the sum of each value's CRC-32 times one more than its offset.
 *
 * <p>Arguments: the bootstrap servers and the topic.
 */
public final class FlinkJob {
  private FlinkJob() {}

  public static void main(String[] arguments) throws Exception {
    Map<String, String> settings = new HashMap<>();
    settings.put("execution.runtime-mode", "BATCH");
    settings.put("rest.bind-address", "127.0.0.1");
    settings.put("rest.address", "127.0.0.1");
    for (String role : new String[] {"jobmanager", "taskmanager"}) {
      settings.put(role + ".bind-host", "127.0.0.1");
    }
    settings.put("taskmanager.host", "127.0.0.1");
    StreamExecutionEnvironment flink =
        StreamExecutionEnvironment.createLocalEnvironment(2, Configuration.fromMap(settings));
    KafkaSource<Tuple3<Integer, Long, Long>> source =
        KafkaSource.<Tuple3<Integer, Long, Long>>builder()
            .setBootstrapServers(arguments[0])
            .setTopics(arguments[1])
            .setStartingOffsets(OffsetsInitializer.earliest())
            .setBounded(OffsetsInitializer.latest())
            .setDeserializer(new Checksums())
            .build();
    flink
        .fromSource(source, WatermarkStrategy.noWatermarks(), "records")
        .keyBy(record -> record.f0, Types.INT)
        .reduce((a, b) -> Tuple3.of(a.f0, a.f1 + b.f1, a.f2 + b.f2))
        .executeAndCollect()
        .forEachRemaining(sum -> System.out.println(sum.f0 + " " + sum.f1 + " " + sum.f2));
  }

  /** Turns a record into its partition, a count of one, and its term of the sum. */
  private static final class Checksums
      implements KafkaRecordDeserializationSchema<Tuple3<Integer, Long, Long>> {
    private static final long serialVersionUID = 1;

    @Override
    public void deserialize(
        ConsumerRecord<byte[], byte[]> record, Collector<Tuple3<Integer, Long, Long>> out) {
      CRC32 crc = new CRC32();
      crc.update(record.value());
      out.collect(Tuple3.of(record.partition(), 1L, crc.getValue() * (record.offset() + 1)));
    }

    @Override
    public TypeInformation<Tuple3<Integer, Long, Long>> getProducedType() {
      return Types.TUPLE(Types.INT, Types.LONG, Types.LONG);
    }
  }
}
