package io.recordcache.proxy.internal.brokers;

/**
 * What is kept of a broker over a restart.
 *
 * @param address the broker's own
 * @param freePortOffset how far past the bootstrap port it was given a free port, or 0 if its port
 *     follows from the options
 */
public record KnownBroker(HostPort address, int freePortOffset) {}
