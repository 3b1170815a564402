/**
 * A connection's right to be served from the cache, and the probes that win and renew it. Not API:
 * it changes without notice.
 */
@NullMarked
package io.recordcache.internal.fetch.lease;

import org.jspecify.annotations.NullMarked;
