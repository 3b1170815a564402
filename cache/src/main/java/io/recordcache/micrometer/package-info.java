/** The figures of a cache or a table as meters. Only this package needs {@code micrometer-core}. */
@NullMarked
package io.recordcache.micrometer;

import org.jspecify.annotations.NullMarked;
