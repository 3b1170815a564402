/**
 * A client's connection and the one to the broker that belongs to it. Both live on one event loop,
 * so nothing here takes a lock.
 */
@NullMarked
package io.recordcache.proxy.internal.connection;

import org.jspecify.annotations.NullMarked;
