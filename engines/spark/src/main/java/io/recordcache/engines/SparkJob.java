package io.recordcache.engines;

import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Reads a topic in a batch query, and prints for each partition its number, its count of records,
 * and the sum of each value's CRC-32 times one more than its offset.
 *
 * <p>Arguments: the bootstrap servers and the topic.
 */
public final class SparkJob {
  private SparkJob() {}

  public static void main(String[] arguments) {
    SparkSession spark =
        SparkSession.builder()
            .master("local[2]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.ui.enabled", false)
            .config("spark.log.level", "WARN")
            .config("spark.sql.shuffle.partitions", 2)
            .getOrCreate();
    try {
      spark
          .read()
          .format("kafka")
          .option("kafka.bootstrap.servers", arguments[0])
          .option("subscribe", arguments[1])
          .load()
          .createOrReplaceTempView("records");
      String query =
          "SELECT partition, count(*), sum(crc32(value) * (offset + 1)) FROM records GROUP BY 1";
      for (Row row : spark.sql(query).collectAsList()) {
        System.out.println(row.mkString(" "));
      }
    } finally {
      spark.stop();
    }
  }
}
