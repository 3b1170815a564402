/**
 * The proxy's door to the fetch cache. It only translates: what is served is the cache's decision,
 * and every error that a client sees is the broker's own.
 */
@NullMarked
package io.recordcache.proxy.internal.fetch;

import org.jspecify.annotations.NullMarked;
