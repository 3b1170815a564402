package io.recordcache.pipeline;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import javax.sql.DataSource;
import org.postgresql.ds.PGSimpleDataSource;
import org.sqlite.SQLiteDataSource;

/** The databases that JDBC marks are tested on. */
enum Database {
  SQLITE,
  /** Needs a server that the tests may fill with schemas, named by a JDBC URL in a property. */
  POSTGRESQL;

  /** The URL of a new, empty database or schema. Skips the test if there is no server. */
  String create(Path directory) throws SQLException {
    if (this == SQLITE) {
      return "jdbc:sqlite:"
          + directory.resolve("test.db")
          + "?busy_timeout=60000&journal_mode=WAL&synchronous=OFF";
    }
    String server = System.getProperty("recordcache.postgres", "");
    assumeTrue(!server.isEmpty(), "no PostgreSQL: set -Drecordcache.postgres=<JDBC URL>");
    String schema = "test_" + UUID.randomUUID().toString().replace("-", "");
    execute(server, "CREATE SCHEMA " + schema);
    return server + (server.contains("?") ? "&" : "?") + "currentSchema=" + schema;
  }

  static DataSource dataSource(String url) {
    if (url.startsWith("jdbc:sqlite:")) {
      SQLiteDataSource source = new SQLiteDataSource();
      source.setUrl(url);
      return source;
    }
    PGSimpleDataSource source = new PGSimpleDataSource();
    source.setUrl(url);
    return source;
  }

  static Connection begin(String url) throws SQLException {
    Connection connection = dataSource(url).getConnection();
    connection.setAutoCommit(false);
    return connection;
  }

  static void execute(String url, String sql) throws SQLException {
    try (Connection connection = dataSource(url).getConnection();
        Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  /** The first column of a query. */
  static List<Long> numbers(String url, String sql) throws SQLException {
    try (Connection connection = dataSource(url).getConnection();
        Statement statement = connection.createStatement();
        ResultSet rows = statement.executeQuery(sql)) {
      List<Long> numbers = new ArrayList<>();
      while (rows.next()) {
        numbers.add(rows.getLong(1));
      }
      return numbers;
    }
  }
}
