/** Reads Kafka through a cache of the raw batches that brokers return. */
module io.recordcache {
  requires transitive io.recordcache.storage;
  // To require one automatic module is to read them all. That covers snappy-java, whose module has
  // another name in the versions that older clients bring.
  requires transitive kafka.clients;
  requires com.github.benmanes.caffeine;
  requires com.github.luben.zstd_jni;
  requires java.management;
  requires org.lz4.java;
  requires org.slf4j;
  requires static kafka.streams;
  requires static micrometer.core;
  requires static org.jspecify;

  // kafka-clients and lz4-java need these, and as automatic modules cannot say so.
  requires java.naming;
  requires java.security.jgss;
  requires java.security.sasl;
  requires jdk.unsupported;

  exports io.recordcache;
  exports io.recordcache.micrometer;
  exports io.recordcache.streams;
}
