/**
 * Behind {@code VirtualPartitions}: splits what a group member polls into rounds, and runs them.
 */
@NullMarked
package io.recordcache.pipeline.internal.rounds;

import org.jspecify.annotations.NullMarked;
