/**
 * Tables: an index from each key of a topic to the address of its latest record, kept up to date
 * with the log. Not API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.table;

import org.jspecify.annotations.NullMarked;
