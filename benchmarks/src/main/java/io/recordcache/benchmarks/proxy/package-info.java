/** Measures {@code recordcache serve}, as a process, beside direct connections to its broker. */
@NullMarked
package io.recordcache.benchmarks.proxy;

import org.jspecify.annotations.NullMarked;
