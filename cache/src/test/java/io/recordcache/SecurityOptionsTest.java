package io.recordcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.entry;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.provider.FileConfigProvider;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SecurityOptionsTest {
  private static final String LOGIN = "security.protocol=sasl_ssl sasl.mechanism=PLAIN ";

  @ParameterizedTest
  @CsvSource({"ssl, SSL", "Sasl_Ssl, SASL_SSL", "' plaintext ', PLAINTEXT", "SSL, SSL"})
  void takesTheProtocolInAnyCase(String given, String expected) {
    assertThat(SecurityOptions.translate(Map.of("security.protocol", given)))
        .containsExactly(entry("security.protocol", expected));
  }

  @ParameterizedTest
  @CsvSource({
    "sasl.mechanism, plain, PLAIN, PlainLoginModule",
    "sasl.mechanisms, SCRAM-SHA-256, SCRAM-SHA-256, ScramLoginModule",
    "sasl.mechanisms, scram-sha-512, SCRAM-SHA-512, ScramLoginModule"
  })
  void choosesTheLoginModuleOfTheMechanism(
      String key, String given, String mechanism, String module) throws Exception {
    Map<String, Object> config =
        translate(
            "security.protocol=sasl_plaintext sasl.username=u sasl.password=p "
                + key
                + "="
                + given);

    assertThat(config)
        .containsOnlyKeys("security.protocol", "sasl.mechanism", "sasl.jaas.config")
        .containsEntry("sasl.mechanism", mechanism);
    assertThat(Class.forName(login(config).getLoginModuleName()).getSimpleName()).isEqualTo(module);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "back\\slash",
        "ends\\",
        "\\n is not a newline",
        "\\101",
        "qu\"o'te",
        "line\nbreak\r\n",
        "tab\t",
        " spaces ",
        "a\" other=\"b",
        "semi;colon // /* # =",
        "pässwörd 密码 🔑",
        "${not:a:variable}",
        "12345"
      })
  void credentialsSurviveKafkasJaasParser(String secret) {
    Map<String, Object> settings = settings(LOGIN.strip());
    settings.put("sasl.username", secret);
    settings.put("sasl.password", new Password(secret));

    assertThat(login(SecurityOptions.translate(settings)).getOptions())
        .isEqualTo(Map.of("username", secret, "password", secret));
  }

  @Test
  void quotesAPasswordFromAConfigProvider(@TempDir Path folder) throws IOException {
    Path secrets = Files.writeString(folder.resolve("secrets"), "password=a\"b");
    Map<String, Object> settings = settings(LOGIN + "sasl.username=u config.providers=file");
    settings.put("config.providers.file.class", FileConfigProvider.class.getName());
    settings.put("sasl.password", "${file:" + secrets + ":password}");

    assertThat(login(SecurityOptions.translate(settings)).getOptions().get("password"))
        .isEqualTo("a\"b");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "metadata.broker.list | a:1,b:2 | a:1,b:2",
        "metadata.broker.list | a, b:2  c, | a:9092,b:2,c:9092",
        "bootstrap.servers | [::1],[::1]:7,::1:8 | [::1]:9092,[::1]:7,::1:8",
        "bootstrap.servers | plaintext://a:1,INTERNAL://b_c:2 | a:1,b_c:2"
      })
  void readsLibrdkafkasBrokerLists(String key, String given, String expected) {
    assertThat(SecurityOptions.translate(Map.of(key, given)))
        .containsExactly(entry("bootstrap.servers", expected));
  }

  @ParameterizedTest
  @CsvSource({
    "connections.max.idle.ms, 0, -1",
    "connections.max.idle.ms, 1, 1",
    "check.crcs, 1, true",
    "allow.auto.create.topics, F, false",
    "enable.idempotence, t, true",
    "enable.auto.commit, 0, false",
    "acks, 1, 1",
    "client.id, t, t"
  })
  void valuesMeanWhatTheyDoToLibrdkafka(String key, String given, String expected) {
    assertThat(SecurityOptions.translate(Map.of(key, given))).containsExactly(entry(key, expected));
  }

  @Test
  void librdkafkasSecureDefaultsMayBeSpelledOut() {
    assertThat(
            translate(
                "enable.ssl.certificate.verification=1 enable.sasl.oauthbearer.unsecure.jwt=0"
                    + " https.ca.location=probe"))
        .isEmpty();
  }

  @Test
  void takesBrokersAsAList() {
    assertThat(SecurityOptions.translate(Map.of("bootstrap.servers", List.of("a:1", "b"))))
        .containsExactly(entry("bootstrap.servers", "a:1,b:9092"));
  }

  @Test
  void noneDropsTheHostNameCheckAndNothingElse() {
    assertThat(
            translate(
                "security.protocol=ssl ssl.endpoint.identification.algorithm=None"
                    + " enable.ssl.certificate.verification=true ssl.ca.location=probe"))
        .containsOnly(
            entry("security.protocol", "SSL"), entry("ssl.endpoint.identification.algorithm", ""));
  }

  @Test
  void javasOwnKeysPassThrough() {
    Map<String, Object> java =
        settings(
            "bootstrap.servers=a:1 security.protocol=SASL_SSL sasl.mechanism=OAUTHBEARER"
                + " sasl.jaas.config=anything ssl.truststore.location=t.jks ssl.key.password=k"
                + " ssl.keystore.location=k.p12 ssl.keystore.password=s acks=all"
                + " ssl.endpoint.identification.algorithm= ssl.enabled.protocols=TLSv1.3"
                + " ssl.cipher.suites=TLS_AES_128_GCM_SHA256,TLS_AES_256_GCM_SHA384"
                + " sasl.login.callback.handler.class=my.Handler sasl.my.handlers.option=1");
    java.put("fetch.max.bytes", 1000);

    assertThat(SecurityOptions.translate(java)).isEqualTo(java);
  }

  @Test
  void leavesItsInputAloneAndItsResultAsItIs() {
    Map<String, Object> settings = settings(LOGIN + "sasl.username=u sasl.password=p");
    Map<String, Object> before = Map.copyOf(settings);

    Map<String, Object> once = SecurityOptions.translate(settings);

    assertThat(settings).isEqualTo(before);
    assertThat(SecurityOptions.translate(once)).isEqualTo(once);
  }

  @Test
  void countsTheDefaultsOfProperties() {
    Properties defaults = new Properties();
    defaults.setProperty("security.protocol", "ssl");
    Properties settings = new Properties(defaults);
    settings.put("fetch.max.bytes", 7);

    assertThat(SecurityOptions.translate(settings))
        .containsOnly(entry("security.protocol", "SSL"), entry("fetch.max.bytes", 7));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "security.protocol=tls | security.protocol is 'tls'",
        "sasl.username=u sasl.password=SECRET | sasl.username is set, but security.protocol",
        "security.protocol=ssl sasl.jaas.config=SECRET | sasl.jaas.config is set, but",
        "sasl.mechanisms=PLAIN | does not log in",
        "ssl.ca.location=ca.pem | ssl.ca.location is set, but security.protocol PLAINTEXT",
        "security.protocol=sasl_plaintext ssl.truststore.location=t | does not encrypt",
        "bootstrap.servers=SSL://a:1 | but security.protocol is PLAINTEXT",
        "bootstrap.servers=a:port | 'a:port' is not host:port",
        "bootstrap.servers=kafka://u:SECRET,1@a:1 | takes no credentials",
        "bootstrap.servers=a metadata.broker.list=b | name different brokers",
        LOGIN + "| needs sasl.username and sasl.password",
        LOGIN + "sasl.username=u sasl.password= | but sasl.password is not",
        LOGIN + "sasl.password=SECRET | but sasl.username is not",
        LOGIN + "sasl.mechanisms=SCRAM-SHA-256 | but sasl.mechanisms is SCRAM-SHA-256",
        LOGIN + "sasl.username=u sasl.password=SECRET sasl.jaas.config=SECRET | contradict",
        "security.protocol=sasl_ssl sasl.username=u sasl.password=SECRET | but it is not set",
        "security.protocol=sasl_ssl sasl.mechanism=GSSAPI sasl.username=u sasl.password=SECRET"
            + " | but it is 'GSSAPI'",
        "security.protocol=sasl_ssl sasl.mechanisms=PLAIN,GSSAPI | one mechanism",
        "security.protocol=sasl_ssl sasl.kerberos.keytab=k | sasl.kerberos.keytab cannot be",
        "security.protocol=sasl_ssl sasl.oauthbearer.client.secret=SECRET | cannot be honoured",
        "https.ca.location=ca.pem | https.ca.location cannot be honoured",
        "https.ca.pem=SECRET | https.ca.pem cannot be honoured",
        "security.protocol=ssl enable.ssl.certificate.verification=0 | always verifies",
        "enable.sasl.oauthbearer.unsecure.jwt=true | cannot be honoured",
        "security.protocol=ssl enable.ssl.certificate.verification=false | always verifies",
        "security.protocol=ssl ssl.crl.location=crl.pem | ssl.crl.location cannot be honoured",
        "security.protocol=ssl ssl.crl.location=c ssl.engine.factory.class=my.F | ssl.crl.location",
        "security.protocol=ssl ssl.cipher.suites=HIGH:!aNULL | OpenSSL's notation",
        "security.protocol=ssl ssl.endpoint.identification.algorithm=off | use https or none",
        "security.protocol=ssl ssl.ca.locaton=ca.pem | ssl.ca.locaton is not a known",
        "Security.Protocol=ssl | Security.Protocol is not a known",
        "security_protocol=ssl | security_protocol is not a known",
        "security.protocol=ssl ssl.key.password=SECRET | but ssl.key.location is not",
        "security.protocol=ssl ssl.key.location=k | the certificate is not set",
        "security.protocol=ssl ssl.certificate.location=c | the key is not set",
        "security.protocol=ssl ssl.key.location=-----BEGIN-SECRET | takes a path",
        "security.protocol=ssl ssl.ca.location=a ssl.ca.pem=b | contradict",
        "security.protocol=ssl ssl.ca.location=a ssl.truststore.location=b | contradict",
        "security.protocol=ssl ssl.ca.location=a ssl.truststore.type=JKS | contradict",
        "security.protocol=ssl ssl.key.location=k ssl.certificate.location=c"
            + " ssl.keystore.location=s | contradict",
        "security.protocol=ssl ssl.ca.location=no-such.pem | no-such.pem does not exist"
      })
  void refusesWhatItCannotHonourWithoutQuotingSecrets(String settings, String message) {
    assertThatThrownBy(() -> translate(settings))
        .isInstanceOf(ConfigException.class)
        .hasMessageContaining(message)
        .hasMessageNotContaining("SECRET");
  }

  private static Map<String, Object> translate(String settings) {
    return SecurityOptions.translate(settings(settings));
  }

  private static Map<String, Object> settings(String pairs) {
    Map<String, Object> settings = new HashMap<>();
    for (String pair : pairs.split(" ", -1)) {
      String[] parts = pair.split("=", 2);
      settings.put(parts[0], parts[1]);
    }
    return settings;
  }

  private static AppConfigurationEntry login(Map<String, Object> config) {
    Password jaas = new Password((String) config.get("sasl.jaas.config"));
    return JaasContext.loadClientContext(Map.of("sasl.jaas.config", jaas))
        .configurationEntries()
        .get(0);
  }
}
