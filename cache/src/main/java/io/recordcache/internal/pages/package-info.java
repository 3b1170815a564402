/**
 * Keeps records in a form that a lookup reads without decompressing their batch. Not API: it
 * changes without notice.
 */
@NullMarked
package io.recordcache.internal.pages;

import org.jspecify.annotations.NullMarked;
