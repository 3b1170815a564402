/** Keeps and finds raw Kafka record batches. */
module io.recordcache.storage {
  requires com.github.benmanes.caffeine;
  requires jdk.management;
  requires org.slf4j;
  requires static org.jspecify;

  exports io.recordcache.storage;
  exports io.recordcache.storage.internal to
      io.recordcache;
}
