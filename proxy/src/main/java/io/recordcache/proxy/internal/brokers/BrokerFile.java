package io.recordcache.proxy.internal.brokers;

import java.io.IOException;
import java.io.Reader;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the brokers' addresses over a restart. Clients come back to the brokers' ports and many
 * never ask the bootstrap address again, while a cluster that wants a login tells the proxy itself
 * nothing.
 *
 * <p>It is a properties file: {@code bootstrap.servers}, and {@code <id>=<host>:<port>} for each
 * broker, followed by a space and an offset if it was given a free port. One that is damaged, or
 * was written for other bootstrap servers, counts as empty.
 */
public final class BrokerFile {
  private static final Logger LOG = LoggerFactory.getLogger(BrokerFile.class);
  private static final String CLUSTER_KEY = "bootstrap.servers";

  private final Path path;
  private final String cluster;

  public BrokerFile(Path directory, List<HostPort> bootstrapServers) {
    path = directory.resolve("recordcache.brokers");
    cluster =
        bootstrapServers.stream().map(HostPort::toString).sorted().collect(Collectors.joining(","));
  }

  public Map<Integer, KnownBroker> read() {
    Map<Integer, KnownBroker> brokers = new TreeMap<>();
    try (Reader reader = Files.newBufferedReader(path)) {
      Properties lines = new Properties();
      lines.load(reader);
      if (cluster.equals(lines.remove(CLUSTER_KEY))) {
        for (String id : lines.stringPropertyNames()) {
          String[] fields = lines.getProperty(id).split(" ", 2);
          int offset = fields.length == 1 ? 0 : Integer.parseInt(fields[1]);
          brokers.put(Integer.parseInt(id), new KnownBroker(HostPort.ofBroker(fields[0]), offset));
        }
      }
      return brokers;
    } catch (NoSuchFileException firstRun) {
      return Map.of();
    } catch (IOException | IllegalArgumentException e) {
      LOG.warn("Ignoring {}: {}", path, e.toString());
      return Map.of();
    }
  }

  public void write(Map<Integer, KnownBroker> brokers) {
    Properties lines = new Properties();
    lines.setProperty(CLUSTER_KEY, cluster);
    brokers.forEach(
        (id, broker) -> {
          String offset = broker.freePortOffset() == 0 ? "" : " " + broker.freePortOffset();
          lines.setProperty(id.toString(), broker.address() + offset);
        });
    Path next = path.resolveSibling(path.getFileName() + ".tmp");
    try {
      try (Writer writer = Files.newBufferedWriter(next)) {
        lines.store(writer, null);
      }
      Files.move(next, path, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      LOG.warn("Cannot keep the brokers' addresses in {}: {}", path, e.toString());
    }
  }
}
