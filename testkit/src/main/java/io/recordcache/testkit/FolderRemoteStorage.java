package io.recordcache.testkit;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.server.log.remote.storage.LogSegmentData;
import org.apache.kafka.server.log.remote.storage.RemoteLogSegmentMetadata;
import org.apache.kafka.server.log.remote.storage.RemoteResourceNotFoundException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageException;
import org.apache.kafka.server.log.remote.storage.RemoteStorageManager;

/**
 * A broker's tiered storage, in a folder. {@link Tiering} steers its reads through files there.
 *
 * <p>Like {@link BrokerMain}, this one class file is copied beside Kafka's jars.
 */
public final class FolderRemoteStorage implements RemoteStorageManager {
  /** Holds the milliseconds that each read takes. */
  static final String DELAY_FILE = "delay-ms";

  /** No read ends while this exists. */
  static final String HOLD_FILE = "hold";

  /** Has a file for each read under way. */
  static final String READS_FOLDER = "reads";

  private Path folder = Path.of("");

  /** Called by the broker. */
  public FolderRemoteStorage() {}

  @Override
  public void configure(Map<String, ?> settings) {
    folder = Path.of(String.valueOf(settings.get("folder")));
  }

  @Override
  public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(
      RemoteLogSegmentMetadata segment, LogSegmentData data) throws RemoteStorageException {
    try {
      Files.createDirectories(folderOf(segment));
      Files.copy(data.logSegment(), folderOf(segment).resolve("log"));
      Files.copy(data.offsetIndex(), file(segment, IndexType.OFFSET));
      Files.copy(data.timeIndex(), file(segment, IndexType.TIMESTAMP));
      Files.copy(data.producerSnapshotIndex(), file(segment, IndexType.PRODUCER_SNAPSHOT));
      if (data.transactionIndex().isPresent()) {
        Files.copy(data.transactionIndex().get(), file(segment, IndexType.TRANSACTION));
      }
      ByteBuffer epochs = data.leaderEpochIndex().duplicate();
      byte[] bytes = new byte[epochs.remaining()];
      epochs.get(bytes);
      Files.write(file(segment, IndexType.LEADER_EPOCH), bytes);
      return Optional.empty();
    } catch (IOException e) {
      throw new RemoteStorageException(e);
    }
  }

  @Override
  public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start)
      throws RemoteStorageException {
    return fetchLogSegment(segment, start, segment.segmentSizeInBytes() - 1);
  }

  @Override
  public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int start, int last)
      throws RemoteStorageException {
    try {
      takeTime();
      byte[] log = Files.readAllBytes(folderOf(segment).resolve("log"));
      return new ByteArrayInputStream(log, start, last - start + 1);
    } catch (IOException e) {
      throw new RemoteStorageException(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new RemoteStorageException(e);
    }
  }

  private void takeTime() throws IOException, InterruptedException {
    Path marker = Files.createTempFile(folder.resolve(READS_FOLDER), "read", "");
    try {
      Thread.sleep(Long.parseLong(Files.readString(folder.resolve(DELAY_FILE))));
      while (Files.exists(folder.resolve(HOLD_FILE))) {
        Thread.sleep(10);
      }
    } finally {
      Files.delete(marker);
    }
  }

  @Override
  public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type)
      throws RemoteStorageException {
    try {
      return new ByteArrayInputStream(Files.readAllBytes(file(segment, type)));
    } catch (NoSuchFileException e) {
      throw new RemoteResourceNotFoundException(e);
    } catch (IOException e) {
      throw new RemoteStorageException(e);
    }
  }

  @Override
  public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) {
    BrokerMain.delete(folderOf(segment).toFile());
  }

  private Path folderOf(RemoteLogSegmentMetadata segment) {
    return folder.resolve("segment-" + segment.remoteLogSegmentId().id());
  }

  private Path file(RemoteLogSegmentMetadata segment, IndexType type) {
    return folderOf(segment).resolve(type.name());
  }

  @Override
  public void close() {}
}
