import io.recordcache.testkit.KafkaCluster;
import io.recordcache.testkit.Relay;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.TopicPartition;

/** Runs the README's example twice against a real broker. Arguments: its folder and class path. */
public class RunExample {
  public static void main(String[] args) throws Exception {
    try (KafkaCluster kafka = KafkaCluster.builder().relays(1).start()) {
      kafka.topics().create(new NewTopic("orders", 1, (short) 1));
      kafka.records().write(new TopicPartition("orders", 0), "order", 100);
      Relay relay = kafka.relay();

      run(Path.of(args[0]), args[1], relay);
      check(relay.traffic().recordBytes() > 0, "the first run downloaded nothing");
      relay.resetCounters();
      run(Path.of(args[0]), args[1], relay);
      check(relay.traffic().recordBytes() == 0, "the second run downloaded records again");
    }
    System.out.println("The README's example ran cold, then from its cache.");
  }

  private static void run(Path folder, String classPath, Relay relay) throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    Path output = folder.resolve("output");
    Process example =
        new ProcessBuilder(java, "-cp", classPath, "Example", relay.bootstrapServers())
            .directory(folder.toFile())
            .redirectErrorStream(true)
            .redirectOutput(output.toFile())
            .start();
    boolean ended = example.waitFor(2, TimeUnit.MINUTES);
    example.destroyForcibly();
    List<String> lines = Files.readAllLines(output);
    check(
        ended && example.exitValue() == 0 && lines.stream().anyMatch(s -> s.contains("order-42")),
        "the example did not print order 42 and end:\n" + String.join("\n", lines));
  }

  private static void check(boolean condition, String failure) {
    if (!condition) {
      throw new AssertionError(failure);
    }
  }
}
