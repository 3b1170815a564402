/** The demo that {@code mvn -q -Pdemo package} runs. */
@NullMarked
package io.recordcache.benchmarks.demo;

import org.jspecify.annotations.NullMarked;
