/** The cache's directory: where it is, its limit, and what it holds. */
@NullMarked
package io.recordcache.cli.internal.directory;

import org.jspecify.annotations.NullMarked;
