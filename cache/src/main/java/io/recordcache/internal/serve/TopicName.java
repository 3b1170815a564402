package io.recordcache.internal.serve;

import org.apache.kafka.common.Uuid;

/** A topic as a fetch names it: by name up to version 12, and then by id. The other is empty. */
record TopicName(String name, Uuid id) {
  boolean isById() {
    return name.isEmpty();
  }
}
