package io.recordcache.cli.internal.output;

import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.jspecify.annotations.Nullable;

/** A record, and the key and value to print for it: its own, or what deserializers made of them. */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record Printable(
    ConsumerRecord<byte[], byte[]> stored, byte @Nullable [] key, byte @Nullable [] value) {}
