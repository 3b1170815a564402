package io.recordcache.internal.security;

import java.security.GeneralSecurityException;
import java.util.Map;
import javax.crypto.BadPaddingException;
import javax.crypto.Cipher;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.PBEKeySpec;
import javax.crypto.spec.SecretKeySpec;
import org.apache.kafka.common.config.ConfigException;

/**
 * Decrypts PKCS#8 keys under PBES2 (RFC 8018), which the Java client cannot load on JDK 17.
 *
 * <pre>
 * SEQUENCE {
 *   SEQUENCE { OID pbes2, SEQUENCE {
 *     SEQUENCE { OID pbkdf2, SEQUENCE { salt, iterations, [key length], [SEQUENCE { OID hmac }] } }
 *     SEQUENCE { OID cipher, iv } } }
 *   OCTET STRING ciphertext }
 * </pre>
 */
final class EncryptedKeys {
  private record BlockCipher(String name, int keyBits) {}

  private static final String PBES2 = "1.2.840.113549.1.5.13";
  private static final String PBKDF2 = "1.2.840.113549.1.5.12";
  private static final String SCRYPT = "1.3.6.1.4.1.11591.4.11";
  private static final String HMAC_SHA1 = "1.2.840.113549.2.7";
  private static final Map<String, String> HMACS =
      Map.of(
          HMAC_SHA1,
          "HmacSHA1",
          "1.2.840.113549.2.8",
          "HmacSHA224",
          "1.2.840.113549.2.9",
          "HmacSHA256",
          "1.2.840.113549.2.10",
          "HmacSHA384",
          "1.2.840.113549.2.11",
          "HmacSHA512");

  /** Triple DES is here because {@code openssl req -newkey} chooses it. */
  private static final Map<String, BlockCipher> CIPHERS =
      Map.of(
          "2.16.840.1.101.3.4.1.2", new BlockCipher("AES", 128),
          "2.16.840.1.101.3.4.1.22", new BlockCipher("AES", 192),
          "2.16.840.1.101.3.4.1.42", new BlockCipher("AES", 256),
          "1.2.840.113549.3.7", new BlockCipher("DESede", 192));

  private EncryptedKeys() {}

  /** The plain PKCS#8 key. */
  static byte[] decrypt(PemSource source, byte[] encrypted, String password)
      throws GeneralSecurityException {
    Der info = new Der(encrypted).enter(Der.SEQUENCE);
    Der scheme = info.enter(Der.SEQUENCE);
    String schemeId = scheme.readOid();
    if (!schemeId.equals(PBES2)) {
      throw unsupported(source, "a PKCS#5 v1.5 or PKCS#12 scheme (" + schemeId + ")");
    }
    Der parameters = scheme.enter(Der.SEQUENCE);
    Der derivation = parameters.enter(Der.SEQUENCE);
    String derivationId = derivation.readOid();
    if (!derivationId.equals(PBKDF2)) {
      throw unsupported(
          source, derivationId.equals(SCRYPT) ? "scrypt" : "key derivation " + derivationId);
    }
    Der encryption = parameters.enter(Der.SEQUENCE);
    String cipherId = encryption.readOid();
    BlockCipher blockCipher = CIPHERS.get(cipherId);
    if (blockCipher == null) {
      throw unsupported(source, "a cipher other than AES-CBC (" + cipherId + ")");
    }

    byte[] key = deriveKey(source, derivation.enter(Der.SEQUENCE), password, blockCipher.keyBits());
    Cipher cipher = Cipher.getInstance(blockCipher.name() + "/CBC/PKCS5Padding");
    cipher.init(
        Cipher.DECRYPT_MODE,
        new SecretKeySpec(key, blockCipher.name()),
        new IvParameterSpec(encryption.read(Der.OCTET_STRING)));
    byte[] ciphertext = info.read(Der.OCTET_STRING);
    try {
      byte[] plain = cipher.doFinal(ciphertext);
      // One wrong password in 256 leaves valid padding, but not the start of a key as well.
      Der content = new Der(plain).enter(Der.SEQUENCE);
      content.readInt();
      content.enter(Der.SEQUENCE).readOid();
      return plain;
    } catch (BadPaddingException | IllegalArgumentException e) {
      throw source.error("cannot be decrypted: ssl.key.password is wrong");
    }
  }

  private static byte[] deriveKey(PemSource source, Der pbkdf2, String password, int keyBits)
      throws GeneralSecurityException {
    byte[] salt = pbkdf2.read(Der.OCTET_STRING);
    int iterations = pbkdf2.readInt();
    if (pbkdf2.isNext(Der.INTEGER)) {
      pbkdf2.readInt();
    }
    String hmacId = pbkdf2.isNext(Der.SEQUENCE) ? pbkdf2.enter(Der.SEQUENCE).readOid() : HMAC_SHA1;
    String hmac = HMACS.get(hmacId);
    if (hmac == null) {
      throw unsupported(source, "PBKDF2 over a hash other than SHA-1 or SHA-2 (" + hmacId + ")");
    }
    return SecretKeyFactory.getInstance("PBKDF2With" + hmac)
        .generateSecret(new PBEKeySpec(password.toCharArray(), salt, iterations, keyBits))
        .getEncoded();
  }

  private static ConfigException unsupported(PemSource source, String scheme) {
    return PrivateKeys.convertible(source, "a PKCS#8 key encrypted with " + scheme);
  }
}
