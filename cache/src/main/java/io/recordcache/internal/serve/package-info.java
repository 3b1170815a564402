/**
 * The one way into the fetch cache for attached consumers and the proxy: Kafka's fetch requests in,
 * its responses out, with sessions. Not API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.serve;

import org.jspecify.annotations.NullMarked;
