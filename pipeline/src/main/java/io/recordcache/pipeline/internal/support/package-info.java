/** Small tools that the writer, the group member and the rounds share. It knows none of them. */
@NullMarked
package io.recordcache.pipeline.internal.support;

import org.jspecify.annotations.NullMarked;
