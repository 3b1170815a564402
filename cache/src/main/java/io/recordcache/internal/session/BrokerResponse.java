package io.recordcache.internal.session;

import io.recordcache.internal.log.Watermarks;
import io.recordcache.internal.transport.Fetch;
import io.recordcache.internal.transport.Reply;
import io.recordcache.storage.PartitionKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.errors.ApiException;
import org.jspecify.annotations.Nullable;

/**
 * The answer to a {@link BrokerRequest}.
 *
 * @param error of the request as a whole
 * @param replies of the partitions that the broker mentioned. In a session it leaves out those with
 *     no news, and when it throttles it leaves out all.
 */
public record BrokerResponse(
    @Nullable ApiException error, int sessionId, int throttleMs, Map<PartitionKey, Reply> replies) {

  /** A reply for each part. Nothing is known of those that were left out. */
  List<Reply> repliesTo(Fetch fetch) {
    Reply missing = error == null ? Reply.empty(Watermarks.UNKNOWN) : Reply.failed(error);
    List<Reply> all = new ArrayList<>(fetch.parts().size());
    for (Fetch.Part part : fetch.parts()) {
      all.add(replies.getOrDefault(part.route().key(), missing));
    }
    return all;
  }
}
