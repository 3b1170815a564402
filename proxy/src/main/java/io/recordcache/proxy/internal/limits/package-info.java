/** What all connections share a limited amount of, and the record of those that were closed. */
@NullMarked
package io.recordcache.proxy.internal.limits;

import org.jspecify.annotations.NullMarked;
