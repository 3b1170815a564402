package io.recordcache.simulation;

import io.recordcache.internal.failure.Failures;
import io.recordcache.simulation.Timeline.Role;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;

/** A user of one opening of the cache, with a connection of its own. */
abstract class Client {
  final World world;
  final Plan plan;
  final Timeline timeline;
  final Oracle oracle;
  final Workers workers;
  final Connection connection;
  private int openCalls;

  Client(World world, Workers workers, String role) {
    this.world = world;
    this.plan = world.plan;
    this.timeline = world.timeline;
    this.oracle = world.oracle;
    this.workers = workers;
    connection = new Connection(world, workers, role);
  }

  /** Starts some call. */
  abstract void act();

  /** Goes back to the start of the logs, if it is one that keeps a position. */
  void startOver() {}

  /** Closes its connection, and makes no more calls. */
  abstract void leave();

  /** Forgets what a real client does in a long pause. */
  void rest() {}

  /** Reads every partition from its start to its end, and fails if that cannot be done. */
  abstract void replay();

  static TopicPartition topicPartition(int partition) {
    return new TopicPartition(Cluster.TOPIC, partition);
  }

  final boolean isIdle() {
    return openCalls == 0;
  }

  /** Hands a call's outcome to the caller's thread. It may fail only as Kafka's clients do. */
  final <T> void whenDone(CompletableFuture<T> call, Consumer<T> success, Runnable failure) {
    openCalls++;
    CompletableFuture<?> unused =
        call.whenComplete(
            (value, thrown) -> {
              Runnable outcome =
                  () -> {
                    openCalls--;
                    if (thrown == null) {
                      success.accept(value);
                    } else {
                      tolerate(Failures.unwrap(thrown));
                      failure.run();
                    }
                  };
              timeline.after(0, Role.CALLER, workers.unlessStopped(outcome));
            });
  }

  final void tolerate(Throwable failure) {
    timeline.note(() -> connection.name + " fails with " + failure.getClass().getSimpleName());
    if (!(failure instanceof KafkaException)) {
      throw timeline.fail(connection.name + " failed unexpectedly", failure);
    }
  }
}
