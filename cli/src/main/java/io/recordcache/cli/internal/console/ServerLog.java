package io.recordcache.cli.internal.console;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.json.JsonWriteFeature;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.ILoggerFactory;
import org.slf4j.Logger;
import org.slf4j.Marker;
import org.slf4j.event.Level;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.simple.SimpleLogger;
import org.slf4j.simple.SimpleLoggerFactory;
import org.slf4j.simple.SimpleServiceProvider;

/**
 * The log of {@code serve}: slf4j-simple with its levels, but each message stays one line of text
 * whatever a client has put in it, and may be written as JSON. {@link Logging} selects it.
 */
public final class ServerLog extends SimpleServiceProvider {
  /** How lines are written. */
  public enum Format {
    TEXT,
    JSON
  }

  private static final JsonFactory JSON =
      JsonFactory.builder().enable(JsonWriteFeature.ESCAPE_NON_ASCII).build();

  private static volatile Format format = Format.TEXT;

  private final SimpleLoggerFactory loggers =
      new SimpleLoggerFactory() {
        @Override
        protected Logger createLogger(String name) {
          return new OneLineLogger(name);
        }
      };

  static void setFormat(Format chosen) {
    format = chosen;
  }

  @Override
  public ILoggerFactory getLoggerFactory() {
    return loggers;
  }

  /** One event as a JSON object on a line, with the line's end. */
  static String json(Level level, String logger, String message, @Nullable Throwable failure) {
    StringWriter line = new StringWriter();
    try (JsonGenerator json = JSON.createGenerator(line)) {
      json.writeStartObject();
      json.writeStringField("time", Instant.now().truncatedTo(ChronoUnit.MILLIS).toString());
      json.writeStringField("level", level.name());
      json.writeStringField("logger", logger);
      json.writeStringField("message", message);
      if (failure != null) {
        StringWriter trace = new StringWriter();
        failure.printStackTrace(new PrintWriter(trace));
        json.writeStringField("exception", trace.toString());
      }
      json.writeEndObject();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return line + System.lineSeparator();
  }

  private static final class OneLineLogger extends SimpleLogger {
    private static final long serialVersionUID = 1L;

    OneLineLogger(String name) {
      super(name);
    }

    @Override
    protected void handleNormalizedLoggingCall(
        Level level, Marker marker, String pattern, Object[] arguments, Throwable failure) {
      String message = String.valueOf(MessageFormatter.basicArrayFormat(pattern, arguments));
      if (format == Format.JSON) {
        System.err.print(json(level, name, message, failure));
      } else {
        super.handleNormalizedLoggingCall(
            level, marker, TerminalText.escape(message.replace("\n", "\\x0a")), null, failure);
      }
    }
  }
}
