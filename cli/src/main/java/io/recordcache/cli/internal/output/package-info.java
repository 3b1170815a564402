/** Writes records and progress. */
@NullMarked
package io.recordcache.cli.internal.output;

import org.jspecify.annotations.NullMarked;
