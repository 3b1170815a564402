/** The pipeline beside its peers. Each comparison is a program that starts its own broker. */
@NullMarked
package io.recordcache.benchmarks.pipeline;

import org.jspecify.annotations.NullMarked;
