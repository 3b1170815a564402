package io.recordcache.proxy.internal.frame;

import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.nio.ByteBuffer;
import java.util.function.Consumer;

/** Where the pieces of one frame go, its size included. */
public interface FrameSink {

  /** Whether it can take a piece now. Its owner resumes the reader when this turns true. */
  boolean isReady();

  /** Takes a piece, and with it the duty to release it. */
  void accept(ByteBuf piece, boolean last);

  /** Writes the frame to a channel, no faster than that takes it. */
  static FrameSink forwarding(Channel target, Runnable afterLast) {
    return new FrameSink() {
      @Override
      public boolean isReady() {
        return target.isWritable();
      }

      @Override
      public void accept(ByteBuf piece, boolean last) {
        var unused = target.writeAndFlush(piece, target.voidPromise());
        if (last) {
          afterLast.run();
        }
      }
    };
  }

  /** Passes the frame on with its first bytes replaced by {@code head}, which it releases. */
  static FrameSink replacingStart(int replacedBytes, ByteBuf head, FrameSink target) {
    return new FrameSink() {
      private boolean started;

      @Override
      public boolean isReady() {
        return target.isReady();
      }

      /** The first piece holds all that had arrived when the frame was opened. */
      @Override
      public void accept(ByteBuf piece, boolean last) {
        if (!started) {
          started = true;
          piece.skipBytes(replacedBytes);
          target.accept(head, false);
        }
        target.accept(piece, last);
      }
    };
  }

  /** Gathers the frame on the heap, and passes on what follows its size. */
  static FrameSink collecting(int size, Consumer<ByteBuffer> whole) {
    ByteBuffer frame = ByteBuffer.allocate(FrameReader.SIZE_BYTES + size);
    return new FrameSink() {
      @Override
      public boolean isReady() {
        return true;
      }

      @Override
      public void accept(ByteBuf piece, boolean last) {
        try {
          piece.readBytes(frame.limit(frame.position() + piece.readableBytes()));
        } finally {
          piece.release();
        }
        if (last) {
          whole.accept(frame.position(FrameReader.SIZE_BYTES).slice());
        }
      }
    };
  }
}
