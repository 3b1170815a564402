package io.recordcache.benchmarks.workload;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/**
 * JSON of 300 to 1,700 bytes, nearly all of it prose. Words are drawn by Zipf's law: first the
 * commonest of English, then 50,000 that are made of its syllables.
 */
public final class Articles {
  private static final List<String> COMMON =
      words(
          """
          the of and to a in is that for it with as was on be by at this are from or have an they
          which not but can has will you all their more one been if when there would other also into
          than its some these may only time such new about used most over after first any between
          each many through where should because before under while those both being same during
          """);
  private static final List<String> ONSETS =
      words("t s c m p r d l n b f v g h w st pr tr th ch sh gr pl cl br sp k j qu str z fl");
  private static final List<String> VOWELS = words("e a i o u ea ou ie io ai oo y");
  private static final List<String> CODAS = words("n r s t l m c d nt st ng p ck x");
  private static final List<String> ENDINGS = words("s ed ing er ion ly al ment ity able ive ous");
  private static final List<String> VOCABULARY = vocabulary();

  private Articles() {}

  static byte[] key(int sequence) {
    return ("article-" + sequence).getBytes(UTF_8);
  }

  static byte[] value(int sequence, SplittableRandom random) {
    StringBuilder text = new StringBuilder("{\"id\":" + sequence + ",\"author\":\"");
    text.append(VOCABULARY.get(random.nextInt(VOCABULARY.size()))).append("\",\"text\":\"");
    for (int length = random.nextInt(250, 1650); text.length() < length; ) {
      appendSentence(text, random);
    }
    return text.append("\"}").toString().getBytes(UTF_8);
  }

  private static void appendSentence(StringBuilder text, SplittableRandom random) {
    for (int i = 0, words = random.nextInt(5, 25); i < words; i++) {
      int start = text.length();
      if (random.nextInt(60) == 0) {
        text.append(random.nextInt(3000));
      } else {
        text.append(word(random));
      }
      if (i == 0 || random.nextInt(25) == 0) {
        text.setCharAt(start, Character.toUpperCase(text.charAt(start)));
      }
      text.append(i == words - 1 ? ". " : random.nextInt(12) == 0 ? ", " : " ");
    }
  }

  /** The nth word comes about 1/n as often as the first. */
  private static String word(SplittableRandom random) {
    int count = VOCABULARY.size();
    int rank = (int) Math.exp(random.nextDouble() * Math.log(count + 1.0));
    return VOCABULARY.get(Math.min(count, rank) - 1);
  }

  private static List<String> vocabulary() {
    SplittableRandom random = new SplittableRandom(1);
    List<String> words = new ArrayList<>(COMMON);
    for (int i = 0; i < 50_000; i++) {
      StringBuilder word = new StringBuilder();
      for (int syllables = random.nextInt(1, 4); syllables > 0; syllables--) {
        word.append(pick(ONSETS, random)).append(pick(VOWELS, random));
        word.append(random.nextBoolean() ? pick(CODAS, random) : "");
      }
      words.add(word + (random.nextInt(3) == 0 ? pick(ENDINGS, random) : ""));
    }
    return words;
  }

  /** Earlier ones are likelier. */
  private static String pick(List<String> parts, SplittableRandom random) {
    return parts.get(random.nextInt(1 + random.nextInt(parts.size())));
  }

  private static List<String> words(String text) {
    return List.of(text.strip().split("\\s+"));
  }
}
