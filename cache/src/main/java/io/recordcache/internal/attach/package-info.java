/** The cache underneath an ordinary {@code KafkaConsumer}. Not API: it changes without notice. */
@NullMarked
package io.recordcache.internal.attach;

import org.jspecify.annotations.NullMarked;
