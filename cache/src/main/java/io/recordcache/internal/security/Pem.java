package io.recordcache.internal.security;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One block of a PEM file (RFC 7468). */
final class Pem {
  private static final Pattern BEGIN = Pattern.compile("-----BEGIN ([A-Z0-9 ]+)-----");

  private final String label;
  private final String body;

  private Pem(String label, String body) {
    this.label = label;
    this.body = body;
  }

  /** The blocks of a file, in order. Text around them, which OpenSSL often writes, is skipped. */
  static List<Pem> blocks(PemSource source, byte[] file) {
    // PEM is ASCII, which UTF-16 only pads with zero bytes.
    String text = new String(file, ISO_8859_1).replace("\0", "");
    List<Pem> blocks = new ArrayList<>();
    Matcher begin = BEGIN.matcher(text);
    for (int at = 0; begin.find(at); ) {
      String label = begin.group(1);
      at = text.indexOf("-----END " + label + "-----", begin.end());
      if (at < 0) {
        throw source.error("is cut off: its " + label + " has no END line");
      }
      blocks.add(new Pem(label, text.substring(begin.end(), at)));
    }
    return blocks;
  }

  static String encode(String label, byte[] der) {
    String body = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der);
    return "-----BEGIN " + label + "-----\n" + body + "\n-----END " + label + "-----\n";
  }

  String label() {
    return label;
  }

  /** Whether it has the headers of the encryption that OpenSSL calls traditional. */
  boolean hasEncryptionHeaders() {
    return body.contains("DEK-Info:");
  }

  /**
   * The bytes that the block encodes.
   *
   * @throws IllegalArgumentException if it is not Base64
   */
  byte[] decode() {
    return Base64.getDecoder().decode(body.replaceAll("\\s", ""));
  }
}
