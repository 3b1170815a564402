/**
 * Hands clients' fetches to the core, which decides what is served, and gives them their memory.
 */
@NullMarked
package io.recordcache.proxy.internal.fetch;

import org.jspecify.annotations.NullMarked;
