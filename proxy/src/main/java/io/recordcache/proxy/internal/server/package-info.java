/** Puts the proxy together: its ports, its threads, its TLS and its monitoring. */
@NullMarked
package io.recordcache.proxy.internal.server;

import org.jspecify.annotations.NullMarked;
