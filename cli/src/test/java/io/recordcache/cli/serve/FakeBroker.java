package io.recordcache.cli.serve;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.recordcache.proxy.internal.brokers.HostPort;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.requests.ApiVersionsResponse;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;

/** A port on loopback that plays a broker, or something that was mistaken for one. */
final class FakeBroker implements AutoCloseable {
  enum Manner {
    ANSWERS,
    SILENT,
    HANGS_UP,
    HANGS_UP_AFTER_VERSIONS,
    HTTP
  }

  private final ServerSocket socket = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
  private final List<Socket> accepted = new CopyOnWriteArrayList<>();
  volatile Manner manner;

  /** Where it says that broker 0 is. */
  volatile HostPort advertised = address();

  FakeBroker(Manner manner) throws IOException {
    this.manner = manner;
    start(
        () -> {
          while (true) {
            Socket client = socket.accept();
            accepted.add(client);
            start(() -> serve(client));
          }
        });
  }

  HostPort address() {
    return new HostPort("127.0.0.1", socket.getLocalPort());
  }

  /** The task ends when its socket is closed. */
  private static void start(Callable<?> task) {
    Thread thread = new Thread(new FutureTask<>(task), "fake-broker");
    thread.setDaemon(true);
    thread.start();
  }

  private Void serve(Socket client) throws IOException {
    try (client) {
      DataInputStream in = new DataInputStream(client.getInputStream());
      while (true) {
        int size = in.readInt();
        if (manner == Manner.HTTP) {
          client.getOutputStream().write("HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(UTF_8));
        }
        if (manner == Manner.HTTP || manner == Manner.SILENT) {
          in.transferTo(OutputStream.nullOutputStream());
        }
        if (manner == Manner.HANGS_UP) {
          return null;
        }
        RequestHeader header = RequestHeader.parse(ByteBuffer.wrap(in.readNBytes(size)));
        if (header.apiKey() != ApiKeys.API_VERSIONS && manner == Manner.HANGS_UP_AFTER_VERSIONS) {
          return null;
        }
        ByteBuffer response =
            RequestUtils.serialize(
                header.toResponseHeader().data(),
                header.toResponseHeader().headerVersion(),
                answer(header.apiKey()),
                header.apiVersion());
        client.getOutputStream().write(RawClient.sized(Utils.toArray(response)));
      }
    }
  }

  private ApiMessage answer(ApiKeys api) {
    ApiMessage response = api.messageType.newResponse();
    if (response instanceof ApiVersionsResponseData versions) {
      versions.apiKeys().add(ApiVersionsResponse.toApiVersion(ApiKeys.METADATA));
    } else if (response instanceof MetadataResponseData metadata) {
      metadata
          .brokers()
          .add(
              new MetadataResponseData.MetadataResponseBroker()
                  .setHost(advertised.host())
                  .setPort(advertised.port()));
    }
    return response;
  }

  void stop() throws IOException {
    socket.close();
    for (Socket client : accepted) {
      client.close();
    }
  }

  @Override
  public void close() throws IOException {
    stop();
  }
}
