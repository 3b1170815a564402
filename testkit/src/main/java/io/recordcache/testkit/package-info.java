/** Real Kafka brokers in forked JVMs, and a relay that counts bytes and adds delay. */
@NullMarked
package io.recordcache.testkit;

import org.jspecify.annotations.NullMarked;
