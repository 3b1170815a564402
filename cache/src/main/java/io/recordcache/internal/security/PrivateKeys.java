package io.recordcache.internal.security;

import static java.util.stream.Collectors.joining;

import java.security.GeneralSecurityException;
import java.security.InvalidKeyException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigException;
import org.jspecify.annotations.Nullable;

/** Reads the private keys that OpenSSL writes, and names the forms that it cannot use. */
final class PrivateKeys {
  /** The kinds that the Java client loads from PEM. */
  private static final Map<String, String> ALGORITHMS =
      Map.of("1.2.840.113549.1.1.1", "RSA", "1.2.840.10045.2.1", "EC", "1.2.840.10040.4.1", "DSA");

  private static final Map<String, String> OTHER_ALGORITHMS =
      Map.of(
          "1.2.840.113549.1.1.10", "RSA-PSS",
          "1.3.101.110", "X25519",
          "1.3.101.111", "X448",
          "1.3.101.112", "Ed25519",
          "1.3.101.113", "Ed448");

  // Whole DER elements: rsaEncryption with its NULL parameter, and id-ecPublicKey.
  private static final byte[] RSA = HexFormat.of().parseHex("06092a864886f70d0101010500");
  private static final byte[] EC = HexFormat.of().parseHex("06072a8648ce3d0201");

  private PrivateKeys() {}

  /** Reads the one key of a source. A plain key needs no password and ignores it. */
  static PrivateKey read(PemSource source, @Nullable String password) {
    Pem block = keyBlock(source);
    if (block.hasEncryptionHeaders()) {
      throw convertible(
          source, "an " + block.label() + " under OpenSSL's traditional encryption (DEK-Info)");
    }
    try {
      byte[] pkcs8 =
          switch (block.label()) {
            case "PRIVATE KEY" -> block.decode();
            case "RSA PRIVATE KEY" -> pkcs8(block.decode(), RSA);
            case "EC PRIVATE KEY" -> pkcs8(block.decode(), EC, curve(source, block.decode()));
            case "ENCRYPTED PRIVATE KEY" -> {
              if (password == null) {
                throw source.error("is encrypted, but ssl.key.password is not set");
              }
              yield EncryptedKeys.decrypt(source, block.decode(), password);
            }
            case "OPENSSH PRIVATE KEY" ->
                throw source.error(
                    "is an OpenSSH key, which is not supported; convert a copy with: ssh-keygen -p"
                        + " -m PKCS8 -f COPY");
            default -> throw convertible(source, "a " + block.label());
          };
      return parse(source, pkcs8);
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw source.error("holds a damaged " + block.label() + ": " + e.getMessage());
    }
  }

  /** Fails unless the key belongs to the chain's first certificate. */
  static void checkMatch(
      PemSource keySource, PrivateKey key, PemSource chainSource, List<X509Certificate> chain) {
    String algorithm =
        "SHA256with" + (key.getAlgorithm().equals("EC") ? "ECDSA" : key.getAlgorithm());
    try {
      Signature signer = Signature.getInstance(algorithm);
      signer.initSign(key);
      byte[] signature = signer.sign();
      if (verifies(chain.get(0), algorithm, signature)) {
        return;
      }
      for (X509Certificate later : chain) {
        if (verifies(later, algorithm, signature)) {
          throw chainSource.error("must list the client's own certificate first");
        }
      }
    } catch (GeneralSecurityException e) {
      throw keySource.error("holds a key that this JDK cannot sign with: " + e.getMessage());
    }
    throw keySource.error(
        "does not match the certificate of "
            + chain.get(0).getSubjectX500Principal()
            + " in "
            + chainSource);
  }

  /** The error for a form that OpenSSL can turn into a supported one. */
  static ConfigException convertible(PemSource source, String form) {
    return source.error(
        "is "
            + form
            + ", which is not supported; convert it with: openssl pkcs8 -topk8 -v2 aes256 -in OLD"
            + " -out NEW");
  }

  private static boolean verifies(X509Certificate certificate, String algorithm, byte[] signature)
      throws GeneralSecurityException {
    Signature verifier = Signature.getInstance(algorithm);
    try {
      verifier.initVerify(certificate.getPublicKey());
      return verifier.verify(signature);
    } catch (InvalidKeyException | SignatureException anotherKindOrSize) {
      return false;
    }
  }

  private static Pem keyBlock(PemSource source) {
    byte[] file = source.read();
    List<Pem> blocks = Pem.blocks(source, file);
    List<Pem> keys = blocks.stream().filter(pem -> pem.label().endsWith("PRIVATE KEY")).toList();
    if (keys.size() == 1) {
      return keys.get(0);
    }
    if (keys.size() > 1) {
      throw source.error("holds " + keys.size() + " private keys; it must hold one");
    }
    if (!blocks.isEmpty()) {
      throw source.error(
          "holds no PRIVATE KEY, only "
              + blocks.stream().map(Pem::label).distinct().collect(joining(" and ")));
    }
    throw source.error(notPem(file));
  }

  private static String notPem(byte[] file) {
    if (file.length == 0) {
      return "is empty";
    }
    String start = HexFormat.of().formatHex(file, 0, Math.min(file.length, 8));
    if (start.startsWith("feedfeed")) {
      return "is a JKS key store, not PEM; name it in ssl.keystore.location instead";
    }
    // A SEQUENCE that begins with version 3.
    if (start.matches("30(80|82....)020103.*")) {
      return "is a PKCS#12 key store, not PEM; name it in ssl.keystore.location instead";
    }
    return new Der(file).isNext(Der.SEQUENCE)
        ? "is DER, not PEM; convert it with: openssl pkey -inform DER -in OLD -out NEW"
        : "is not PEM: it has no BEGIN PRIVATE KEY line";
  }

  /** Wraps a PKCS#1 or SEC1 key: {@code SEQUENCE { 0, SEQUENCE { algorithm }, key }}. */
  private static byte[] pkcs8(byte[] key, byte[]... algorithm) {
    return Der.encode(
        Der.SEQUENCE,
        Der.encode(Der.INTEGER, new byte[] {0}),
        Der.encode(Der.SEQUENCE, algorithm),
        Der.encode(Der.OCTET_STRING, key));
  }

  /** The curve of a SEC1 key: {@code SEQUENCE { 1, secret, [0] { OID curve }, ... }}. */
  private static byte[] curve(PemSource source, byte[] sec1) {
    Der key = new Der(sec1).enter(Der.SEQUENCE);
    key.readInt();
    key.read(Der.OCTET_STRING);
    Der parameters = key.enter(Der.CONTEXT_0);
    requireNamedCurve(source, parameters);
    return Der.encode(Der.OID, parameters.read(Der.OID));
  }

  private static void requireNamedCurve(PemSource source, Der parameters) {
    if (!parameters.isNext(Der.OID)) {
      throw source.error(
          "is an EC key with explicit curve parameters, which is not supported; convert it with:"
              + " openssl ec -param_enc named_curve -in OLD -out NEW");
    }
  }

  private static PrivateKey parse(PemSource source, byte[] pkcs8) throws GeneralSecurityException {
    Der key = new Der(pkcs8).enter(Der.SEQUENCE);
    key.readInt();
    Der identifier = key.enter(Der.SEQUENCE);
    String oid = identifier.readOid();
    String algorithm = ALGORITHMS.get(oid);
    if (algorithm == null) {
      throw source.error(
          "is a key of type "
              + OTHER_ALGORITHMS.getOrDefault(oid, oid)
              + ", which the Java client cannot load from PEM; use an RSA or EC key, or a PKCS#12"
              + " file in ssl.keystore.location");
    }
    if (algorithm.equals("EC")) {
      requireNamedCurve(source, identifier);
    }
    return KeyFactory.getInstance(algorithm).generatePrivate(new PKCS8EncodedKeySpec(pkcs8));
  }
}
