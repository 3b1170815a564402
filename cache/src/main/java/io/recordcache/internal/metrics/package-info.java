/** What a cache's statistics are called, and their MBean. */
@NullMarked
package io.recordcache.internal.metrics;

import org.jspecify.annotations.NullMarked;
