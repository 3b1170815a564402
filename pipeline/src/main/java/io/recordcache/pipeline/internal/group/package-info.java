/**
 * Behind {@code Source}: a group member that starts from marks and commits them, and the stores.
 */
@NullMarked
package io.recordcache.pipeline.internal.group;

import org.jspecify.annotations.NullMarked;
