package io.recordcache.proxy.internal.connection;

import io.recordcache.proxy.internal.brokers.AddressRewriter;
import io.recordcache.proxy.internal.frame.OutgoingFrame;
import io.recordcache.proxy.internal.frame.RequestHead;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiVersionsResponse;

/** Narrows a broker's ApiVersions to what the proxy can carry. */
final class OfferedVersions {
  private OfferedVersions() {}

  /** Whether a request or its response must be read, in a version that is too new to be. */
  static boolean isTooNew(ApiKeys api, short version) {
    return version > api.latestVersion()
        && (AddressRewriter.namesBrokers(api, version)
            || api == ApiKeys.API_VERSIONS
            || api == ApiKeys.SASL_HANDSHAKE);
  }

  /** An API that is unknown here goes altogether, because its responses might name brokers. */
  static void narrow(ApiVersionsResponseData response) {
    response.apiKeys().removeIf(range -> !narrow(range));
  }

  private static boolean narrow(ApiVersionsResponseData.ApiVersion range) {
    if (!ApiKeys.hasId(range.apiKey()) || !ApiKeys.forId(range.apiKey()).hasValidVersion()) {
      return false;
    }
    ApiKeys api = ApiKeys.forId(range.apiKey());
    if (isTooNew(api, range.maxVersion())) {
      range.setMaxVersion(api.latestVersion());
    }
    return range.minVersion() <= range.maxVersion();
  }

  /** What a broker says to an ApiVersions request that is too new for it: version 0, in a range. */
  static OutgoingFrame refuse(RequestHead request) {
    ApiVersionsResponseData response =
        new ApiVersionsResponseData().setErrorCode(Errors.UNSUPPORTED_VERSION.code());
    response.apiKeys().add(ApiVersionsResponse.toApiVersion(ApiKeys.API_VERSIONS));
    return OutgoingFrame.response(request.correlationId(), response, (short) 0);
  }
}
