/**
 * A client's side of fetch sessions and quotas, which every transport puts between a fetch and the
 * wire. Not API: it changes without notice.
 */
@NullMarked
package io.recordcache.internal.session;

import org.jspecify.annotations.NullMarked;
