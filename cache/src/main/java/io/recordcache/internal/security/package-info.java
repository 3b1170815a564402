/** Translates librdkafka's connection settings and OpenSSL's key files. Not API. */
@NullMarked
package io.recordcache.internal.security;

import org.jspecify.annotations.NullMarked;
