/** The programs that can be run from {@code benchmarks.jar}. */
@NullMarked
package io.recordcache.benchmarks;

import org.jspecify.annotations.NullMarked;
