/**
 * FSST (Boncz, Neumann and Leis, VLDB 2020): compression by a table of 255 short strings. Each
 * record is compressed alone and decodes with one store for each byte read, with nothing to set up.
 * Its output lives only in the heap, so it is no format and is never read from outside.
 */
@NullMarked
package io.recordcache.internal.pages.fsst;

import org.jspecify.annotations.NullMarked;
