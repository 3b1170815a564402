/**
 * FSST (Boncz, Neumann and Leis, VLDB 2020): compression by a table of 255 short strings. Each
 * record is compressed alone and decodes with one store for each byte read, with nothing to set up.
 * Pages in the storage hold its output, so the meaning of the codes must not change.
 */
@NullMarked
package io.recordcache.internal.pages.fsst;

import org.jspecify.annotations.NullMarked;
