/** Writes records, resumes from durable marks and processes one partition on many threads. */
@NullMarked
package io.recordcache.pipeline;

import org.jspecify.annotations.NullMarked;
