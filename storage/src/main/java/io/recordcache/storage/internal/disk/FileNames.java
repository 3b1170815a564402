package io.recordcache.storage.internal.disk;

import io.recordcache.storage.PartitionKey;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The names of our files. None holds anything that a user or a broker chose. */
final class FileNames {
  static final String LOCK = "recordcache.lock";
  static final String MANIFEST = "recordcache.manifest";
  static final String NEW_MANIFEST = "recordcache.manifest.tmp";
  static final String USAGE = "recordcache.usage";

  private static final Set<String> FIXED = Set.of(LOCK, MANIFEST, NEW_MANIFEST, USAGE);
  private static final Pattern SEGMENT = Pattern.compile("recordcache-([0-9]{18})\\.segment");
  private static final Pattern INDEX =
      Pattern.compile("recordcache-[-0-9a-f]{36}\\.index(\\.tmp)?");

  private FileNames() {}

  static String segment(long id) {
    return String.format(Locale.ROOT, "recordcache-%018d.segment", id);
  }

  /** The id in a segment's name, or -1 for any other name. */
  static long segmentId(String name) {
    Matcher matcher = SEGMENT.matcher(name);
    return matcher.matches() ? Long.parseLong(matcher.group(1)) : -1;
  }

  /** The name for the index of a partition's topic. */
  static String index(PartitionKey topic) {
    String names = topic.clusterId() + "/" + topic.topic() + "/" + topic.topicId();
    return "recordcache-"
        + UUID.nameUUIDFromBytes(names.getBytes(StandardCharsets.UTF_8))
        + ".index";
  }

  /** The name under which an index is written. */
  static String unfinished(String index) {
    return index + ".tmp";
  }

  /** Whether it names an index, finished or not. */
  static boolean isIndex(String name) {
    return INDEX.matcher(name).matches();
  }

  static boolean isOurs(String name) {
    return FIXED.contains(name) || segmentId(name) >= 0 || isIndex(name);
  }
}
