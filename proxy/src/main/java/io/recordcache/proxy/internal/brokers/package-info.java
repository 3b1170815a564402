/** Where the brokers really are, and where clients are told that they are. */
@NullMarked
package io.recordcache.proxy.internal.brokers;

import org.jspecify.annotations.NullMarked;
