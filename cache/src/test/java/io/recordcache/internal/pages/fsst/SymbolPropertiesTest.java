package io.recordcache.internal.pages.fsst;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.EdgeCasesMode;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.PropertyDefaults;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;

/** Each try is built from one seed, which jqwik prints with its own when a property fails. */
@PropertyDefaults(shrinking = ShrinkingMode.OFF, edgeCases = EdgeCasesMode.NONE)
class SymbolPropertiesTest {
  private static final int ROUNDS = Boolean.getBoolean("recordcache.soak") ? 100 : 1;

  @Provide
  Arbitrary<Long> seeds() {
    return Arbitraries.randomValue(Random::nextLong);
  }

  @Property(tries = 100)
  void anyBytesComeBackWhateverTheTableWasTrainedOn(@ForAll("seeds") long seed) {
    Random random = new Random(seed);
    for (int round = 0; round < ROUNDS; round++) {
      Supplier<byte[]> trainedOn = language(random);
      SymbolEncoder encoder =
          SymbolTrainer.train(Stream.generate(trainedOn).limit(random.nextInt(40)).toList());
      for (Supplier<byte[]> source : List.of(trainedOn, language(random))) {
        for (int i = 0; i < 50; i++) {
          byte[] in = source.get();
          int start = random.nextInt(in.length + 1);
          int end = random.nextBoolean() ? in.length : random.nextInt(start, in.length + 1);
          byte[] out = new byte[3 + 2 * (end - start)];
          int written = encoder.encode(in, start, end, out, 3);
          byte[] back = encoder.table().decode(out, 3, written, end - start);
          assertThat(Arrays.copyOf(back, end - start))
              .isEqualTo(Arrays.copyOfRange(in, start, end));
        }
      }
    }
  }

  @Property(tries = 1)
  void trainingFollowsDataThatChanges(@ForAll("seeds") long seed) {
    Random random = new Random(seed);
    SymbolTrainer trainer = new SymbolTrainer();
    for (String form : List.of("{\"order\":%d,\"status\":\"shipped\"}", "GET /WIKI/%d HTTP/1.1")) {
      byte[] record = {};
      // Twice, since the first sample after the change may hold some of the earlier data.
      for (int trainings = 0; trainings < 2; trainings++) {
        SymbolEncoder before = trainer.encoder();
        while (trainer.encoder() == before) {
          record = form.replace("%d", "" + random.nextInt(1000)).repeat(10).getBytes(UTF_8);
          trainer.observe(record, 0, record.length);
        }
      }
      assertThat(trainer.encoder().encode(record, 0, record.length, new byte[1000], 0))
          .isLessThan(record.length / 3);
    }
  }

  /** Strings of a few words, over an alphabet that is rich in zeros and in the escape code. */
  private static Supplier<byte[]> language(Random random) {
    int letters = 1 << random.nextInt(9);
    byte[][] words = new byte[1 + random.nextInt(1 << random.nextInt(10))][];
    for (int i = 0; i < words.length; i++) {
      words[i] = new byte[1 + random.nextInt(12)];
      for (int at = 0; at < words[i].length; at++) {
        words[i][at] = (byte) -random.nextInt(letters);
      }
    }
    return () -> {
      ByteArrayOutputStream text = new ByteArrayOutputStream();
      for (int n = random.nextInt(40); n > 0; n--) {
        text.writeBytes(words[random.nextInt(words.length)]);
      }
      return text.toByteArray();
    };
  }
}
