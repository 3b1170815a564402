package io.recordcache.internal.codec;

import static org.assertj.core.api.Assertions.assertThat;

import io.recordcache.internal.memory.MemoryAccount;
import org.junit.jupiter.api.Test;

class CodecsTest {
  @Test
  void aBufferThatIsGivenBackKeepsASmallArrayAndLetsGoOfALargeOne() {
    try (Codecs codecs = new Codecs(new MemoryAccount())) {
      OutputBuffer buffer = codecs.takeBuffer();
      buffer.resetExactly(OutputBuffer.RETAINED_BYTES);
      codecs.release(buffer);
      assertThat(codecs.takeBuffer().array()).isSameAs(buffer.array()).isNotEmpty();

      buffer.resetExactly(OutputBuffer.RETAINED_BYTES + 1);
      codecs.release(buffer);

      assertThat(buffer.array().length).isZero();
    }
  }
}
