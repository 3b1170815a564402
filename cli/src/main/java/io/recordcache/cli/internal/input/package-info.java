/** Reads what users give the command: option values, lists on standard input and settings files. */
@NullMarked
package io.recordcache.cli.internal.input;

import org.jspecify.annotations.NullMarked;
