/** Kafka's frames on Netty's channels: a size of four bytes, then a header and a message. */
@NullMarked
package io.recordcache.proxy.internal.frame;

import org.jspecify.annotations.NullMarked;
