/** Certificates, keys and authorities on both sides, kept current as their files change. */
@NullMarked
package io.recordcache.proxy.internal.tls;

import org.jspecify.annotations.NullMarked;
