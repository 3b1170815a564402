/** The pipeline beside its peers. */
@NullMarked
package io.recordcache.benchmarks.pipeline;

import org.jspecify.annotations.NullMarked;
