/** The recordcache command. */
@NullMarked
package io.recordcache.cli;

import org.jspecify.annotations.NullMarked;
