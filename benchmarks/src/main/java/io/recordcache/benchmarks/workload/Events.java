package io.recordcache.benchmarks.workload;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.SplittableRandom;
import java.util.UUID;

/** Order events as JSON of about 250 bytes, with a random id and random amounts. */
public final class Events {
  private static final long START_MILLIS = 1_700_000_000_000L;

  private Events() {}

  public static byte[] key(int sequence) {
    return ("order-" + sequence).getBytes(UTF_8);
  }

  public static byte[] value(int sequence, SplittableRandom random) {
    return ("{\"id\":\""
            + new UUID(random.nextLong(), random.nextLong())
            + "\",\"type\":\"order.updated\",\"time\":"
            + (START_MILLIS + sequence)
            + ",\"customer\":\"customer-"
            + random.nextInt(1_000_000)
            + "\",\"sku\":\"sku-"
            + random.nextInt(50_000)
            + "\",\"quantity\":"
            + random.nextInt(1, 10)
            + ",\"cents\":"
            + random.nextInt(100_000)
            + ",\"currency\":\"EUR\",\"warehouse\":\"warehouse-"
            + random.nextInt(40)
            + "\",\"status\":\""
            + (random.nextBoolean() ? "shipped" : "pending")
            + "\",\"gift\":false}")
        .getBytes(UTF_8);
  }
}
