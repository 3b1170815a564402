/** The subcommands, and the groups of options that they share. */
@NullMarked
package io.recordcache.cli.internal.command;

import org.jspecify.annotations.NullMarked;
