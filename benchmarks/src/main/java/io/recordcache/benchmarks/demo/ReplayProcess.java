package io.recordcache.benchmarks.demo;

import io.recordcache.benchmarks.runner.Child;
import java.io.IOException;
import java.util.List;
import org.apache.kafka.clients.consumer.KafkaConsumer;

/** A process that replays the demo's topic with a plain {@code KafkaConsumer}, and has no cache. */
public final class ReplayProcess implements Child.Task {
  /** What it read, and the time from its first fetch to its last record. */
  record Result(String digest, long nanos) {}

  /** Reads from the address in the first argument, and prints the result on one line. */
  @Override
  public void run(List<String> arguments) {
    Work replay = new Work.Replay();
    try (KafkaConsumer<byte[], byte[]> consumer =
        replay.connect(arguments.get(0), /* distant= */ true)) {
      long start = System.nanoTime();
      Digest digest = replay.read(consumer);
      System.out.println(digest + " " + (System.nanoTime() - start));
    }
  }

  /** Starts one, and waits for its end. */
  static Result readFrom(String address) throws IOException, InterruptedException {
    // It ends before more compiling would pay.
    List<String> options = List.of("-XX:TieredStopAtLevel=1", "-Xmx256m");
    String[] words = Child.task(options, ReplayProcess.class, address).result().split(" ", -1);
    return new Result(words[0], Long.parseLong(words[1]));
  }
}
