package io.recordcache.pipeline;

import io.recordcache.pipeline.internal.group.FileMarkStore;
import io.recordcache.pipeline.internal.group.InMemoryMarkStore;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Map;
import javax.sql.DataSource;
import org.apache.kafka.common.TopicPartition;

/**
 * Keeps one {@link Mark} per partition. Implementations are thread-safe.
 *
 * <p>A store that several members of a group share should fence: override {@link #claim} and {@link
 * #fences}, and refuse to save a mark whose {@link Mark#fence} is not the current one.
 */
public interface MarkStore extends AutoCloseable {

  /** A store for state that lives and dies with this process. Closing it has no effect. */
  static MarkStore inMemory() {
    return new InMemoryMarkStore();
  }

  /**
   * A store in one file, which is replaced atomically and synced at each save. It is locked,
   * through a {@code .lock} file beside it, until the store is closed. A missing file has no marks.
   *
   * @throws MarkStoreException if the file is in use, corrupt or of a newer format
   */
  static MarkStore file(Path path) {
    return FileMarkStore.open(path);
  }

  /**
   * A store in a database table, whose marks can be saved in the caller's own transaction.
   *
   * @param name tells this reader's marks from others in the table; usually the group id
   */
  static JdbcMarkStore jdbc(DataSource dataSource, String name) {
    return new JdbcMarkStore(dataSource, name);
  }

  /** The marks of those partitions that have one, each with its partition's current fence. */
  Map<TopicPartition, Mark> load(Collection<TopicPartition> partitions);

  /**
   * Replaces the marks of these partitions, all or none, and returns once they are as durable as
   * the store gets. Of several marks of one partition the highest counts.
   *
   * @throws FencedException if a partition was claimed after its mark was made
   */
  void save(Collection<Mark> marks);

  /**
   * Raises the fences of these partitions, so that marks made before now can no longer be saved.
   *
   * @return the new fences, which are positive; empty if the store does not fence
   */
  default Map<TopicPartition, Long> claim(Collection<TopicPartition> partitions) {
    return Map.of();
  }

  /** The current fences of those partitions that have one. */
  default Map<TopicPartition, Long> fences(Collection<TopicPartition> partitions) {
    return Map.of();
  }

  /** Releases what the store holds. Closing twice is harmless. */
  @Override
  default void close() {}
}
