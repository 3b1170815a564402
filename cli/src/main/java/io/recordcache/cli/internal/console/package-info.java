/**
 * The process around a command: its streams, its log, and how failures and sizes are put to the
 * user.
 */
@NullMarked
package io.recordcache.cli.internal.console;

import org.jspecify.annotations.NullMarked;
