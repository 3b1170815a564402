package io.recordcache.proxy.internal.frame;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a channel's bytes into frames, and hands each on in pieces as they arrive, so that a frame
 * that only passes through is never held whole. It stops reading when its receiver cannot keep up.
 * Confined to the channel's event loop.
 */
public final class FrameReader extends ChannelInboundHandlerAdapter {
  public static final int SIZE_BYTES = 4;

  /** Reading goes on this far past a frame that has to wait, to notice a peer that has left. */
  public static final int READ_AHEAD_BYTES = 64 << 10;

  /** The most of a frame's start that a receiver may wait for. */
  public static final int MAX_START_BYTES = READ_AHEAD_BYTES - SIZE_BYTES;

  /** The owner of a channel. What its methods throw comes back to it in {@link #failed}. */
  public interface Receiver {
    /**
     * Says where the next frame goes.
     *
     * @param size as declared, and so possibly negative, for which this must throw
     * @param start what has arrived of the frame after its size; valid during the call
     * @return null to be asked again after more bytes or {@link FrameReader#resume}
     */
    @Nullable FrameSink open(int size, ByteBuffer start);

    /** The channel can be written to again. */
    void writable();

    /** The channel has closed, and all that could be handed on has been. */
    void ended(boolean insideFrame);

    void failed(Throwable failure);
  }

  private final Channel channel;
  private final Receiver receiver;

  /** Owned by this, and released when it is used up or the handler is removed. */
  private ByteBuf input = Unpooled.EMPTY_BUFFER;

  private @Nullable FrameSink sink;
  private long missingBytes;
  private volatile long receivedBytes;
  private boolean handingOn;
  private boolean resumed;
  private boolean stopped;

  public FrameReader(Channel channel, Receiver receiver) {
    this.channel = channel;
    this.receiver = receiver;
  }

  @SuppressWarnings("NonAtomicVolatileUpdate") // Only the event loop writes it.
  @Override
  public void channelRead(ChannelHandlerContext context, Object message) {
    ByteBuf bytes = (ByteBuf) message;
    receivedBytes += bytes.readableBytes();
    input = ByteToMessageDecoder.MERGE_CUMULATOR.cumulate(context.alloc(), input, bytes);
    resume();
  }

  /** Hands on what it can. It may be called from within the receiver or a sink. */
  public void resume() {
    resumed = true;
    if (handingOn) {
      return;
    }
    handingOn = true;
    try {
      while (resumed) {
        resumed = false;
        while (!stopped && handOn()) {}
      }
    } catch (RuntimeException | OutOfMemoryError e) {
      stopped = true;
      receiver.failed(e);
    } finally {
      handingOn = false;
    }
    if (stopped || !input.isReadable()) {
      releaseInput();
    } else if (input.refCnt() == 1) {
      input.discardSomeReadBytes();
    }
    channel.config().setAutoRead(input.readableBytes() < READ_AHEAD_BYTES);
  }

  private boolean handOn() {
    if (sink == null && input.readableBytes() >= SIZE_BYTES) {
      int size = input.getInt(input.readerIndex());
      int arrived = Math.max(0, Math.min(size, input.readableBytes() - SIZE_BYTES));
      sink = receiver.open(size, input.nioBuffer(input.readerIndex() + SIZE_BYTES, arrived));
      missingBytes = (long) SIZE_BYTES + size;
    }
    FrameSink current = sink;
    // What a closed channel has left is little, and will not be offered again.
    if (current == null || !input.isReadable() || (!current.isReady() && channel.isActive())) {
      return false;
    }
    int length = (int) Math.min(missingBytes, input.readableBytes());
    missingBytes -= length;
    if (missingBytes == 0) {
      sink = null;
    }
    current.accept(input.readRetainedSlice(length), missingBytes == 0);
    return true;
  }

  /** Discards whatever arrives from now on. */
  public void stop() {
    stopped = true;
    resume();
  }

  /** Any thread may ask. */
  public long receivedBytes() {
    return receivedBytes;
  }

  /** Whether a part of a frame has been handed on, and the rest has not. */
  public boolean isHandingOnFrame() {
    return sink != null;
  }

  /** Whether the current frame lacks bytes that only the peer holds back. */
  public boolean awaitsRestOfFrame() {
    int buffered = input.readableBytes();
    if (stopped || buffered >= READ_AHEAD_BYTES) {
      return false;
    }
    if (sink != null) {
      return missingBytes > buffered;
    }
    return buffered > 0
        && (buffered < SIZE_BYTES || input.getInt(input.readerIndex()) > buffered - SIZE_BYTES);
  }

  @Override
  public void channelWritabilityChanged(ChannelHandlerContext context) {
    if (channel.isWritable()) {
      receiver.writable();
    }
  }

  @Override
  public void channelInactive(ChannelHandlerContext context) {
    resume();
    boolean insideFrame = awaitsRestOfFrame();
    stop();
    receiver.ended(insideFrame);
  }

  @Override
  public void exceptionCaught(ChannelHandlerContext context, Throwable failure) {
    receiver.failed(failure);
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext context) {
    stop();
  }

  private void releaseInput() {
    input.release();
    input = Unpooled.EMPTY_BUFFER;
  }
}
