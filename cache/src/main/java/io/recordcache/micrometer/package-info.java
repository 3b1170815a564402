/** A cache's statistics as meters. Only this package needs {@code micrometer-core}. */
@NullMarked
package io.recordcache.micrometer;

import org.jspecify.annotations.NullMarked;
