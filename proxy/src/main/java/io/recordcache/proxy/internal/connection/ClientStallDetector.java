package io.recordcache.proxy.internal.connection;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.recordcache.proxy.internal.frame.FrameReader;
import io.recordcache.proxy.internal.limits.Incident;
import io.recordcache.proxy.internal.limits.IncidentException;
import org.jspecify.annotations.Nullable;

/**
 * Notices a client that stops in the middle of a frame, or that stops reading while others are
 * short of the memory that its response holds. It counts the bytes that reach the socket.
 */
final class ClientStallDetector extends ChannelOutboundHandlerAdapter {
  static final long PERIOD_SECONDS = 1;

  /** A stall is so many checks in a row without a byte. */
  private static final int CHECKS = 10;

  /** Two checks, because a slow client's TCP window can stay shut for a second. */
  private static final int CHECKS_WHILE_OTHERS_WAIT = 2;

  private final Channel client;
  private long writes;
  private long writesSeen;
  private long unsentBytesSeen;
  private long receivedBytesSeen;
  private int checksWithoutInput;
  private int checksWithoutOutput;

  ClientStallDetector(Channel client) {
    this.client = client;
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // It is the promise.
  public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
    writes++;
    context.write(message, promise);
  }

  /**
   * Call it every {@link #PERIOD_SECONDS}.
   *
   * @param holdsScarceMemory whether a response waits for the client to read, at others' cost
   * @param blocksOthers whether others even wait for that memory, which makes a stall shorter
   * @return why the connection must end, or null
   */
  @Nullable IncidentException check(
      FrameReader reader, boolean holdsScarceMemory, boolean blocksOthers) {
    boolean silent = reader.awaitsRestOfFrame() && reader.receivedBytes() == receivedBytesSeen;
    checksWithoutInput = silent ? checksWithoutInput + 1 : 0;
    if (holdsScarceMemory) {
      UnsentBytes.retry(client);
    }
    long unsentBytes = UnsentBytes.of(client);
    boolean stuck = writes == writesSeen && unsentBytes == unsentBytesSeen;
    checksWithoutOutput = holdsScarceMemory && stuck ? checksWithoutOutput + 1 : 0;
    receivedBytesSeen = reader.receivedBytes();
    writesSeen = writes;
    unsentBytesSeen = unsentBytes;
    if (checksWithoutInput >= CHECKS) {
      return IncidentException.badInput(
          "it sent nothing in the middle of a frame for " + CHECKS * PERIOD_SECONDS + " s");
    }
    int allowed = blocksOthers ? CHECKS_WHILE_OTHERS_WAIT : CHECKS;
    if (checksWithoutOutput >= allowed) {
      String cost = blocksOthers ? "others waited for buffers" : "buffers were short";
      return new IncidentException(
          Incident.SLOW_CLIENT,
          "it read nothing for " + allowed * PERIOD_SECONDS + " s while " + cost);
    }
    return null;
  }

  /**
   * A channel with only the end of a response unsent is writable, but that holds all its memory.
   */
  boolean isBehind() {
    return !client.isWritable() || UnsentBytes.of(client) > 0;
  }
}
