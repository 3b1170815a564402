package io.recordcache.proxy.internal.limits;

/** A kind of trouble. Each is counted, and has a limit of its own on log lines. */
public enum Incident {
  /** A frame that is too large, cut or malformed, or not Kafka's protocol at all. */
  BAD_INPUT,
  TOO_MANY_CONNECTIONS,
  /** A client's subject has no pair among the identities, or has it no more. */
  NO_IDENTITY,
  /** A frame had to be read whole, and the buffer budget had no room for it. */
  NO_BUFFER,
  /** A client stopped reading while others needed the memory that it held. */
  SLOW_CLIENT,
  /** A broker could not be reached, went away with requests unanswered, or made no sense. */
  BROKER_FAILED,
  PORT_UNAVAILABLE,
  INTERNAL_ERROR
}
