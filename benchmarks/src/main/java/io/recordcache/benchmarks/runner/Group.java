package io.recordcache.benchmarks.runner;

import java.util.concurrent.Callable;

/**
 * Benchmarks that take a few minutes at most, and make one table of the performance page.
 *
 * @param name selects it on the command line, and marks its table in the page
 * @param heapGib the fixed heap of the JVM that it gets to itself
 * @param measurement throws if any reader's answer is wrong
 */
public record Group(String name, int heapGib, Callable<Table> measurement) {}
