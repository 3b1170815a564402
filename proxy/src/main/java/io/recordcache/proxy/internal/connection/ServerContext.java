package io.recordcache.proxy.internal.connection;

import io.recordcache.internal.serve.FetchService;
import io.recordcache.proxy.internal.brokers.AddressRewriter;
import io.recordcache.proxy.internal.limits.Limits;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * What all of a server's connections have in common.
 *
 * @param clusterIsOpen set once the cluster has served anyone without a login
 */
public record ServerContext(
    FetchService cache,
    AddressRewriter rewriter,
    Limits limits,
    TrafficCounts traffic,
    AtomicBoolean clusterIsOpen) {}
