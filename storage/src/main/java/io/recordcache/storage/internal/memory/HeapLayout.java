package io.recordcache.storage.internal.memory;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;

/** What objects take on this JVM's heap. */
final class HeapLayout {
  private static final int OBJECT_HEADER = 12;
  private static final int ARRAY_HEADER = 16;
  private static final int REFERENCE = option("UseCompressedOops", "true").equals("true") ? 4 : 8;

  /** Zero under any collector but G1. */
  private static final long REGION =
      option("UseG1GC", "false").equals("true")
          ? Long.parseLong(option("G1HeapRegionSize", "0"))
          : 0;

  private HeapLayout() {}

  static int object(int references, int primitiveBytes) {
    return (int) roundUp(OBJECT_HEADER + references(references) + primitiveBytes, 8);
  }

  static int references(int count) {
    return count * REFERENCE;
  }

  /** G1 gives an array of more than half a region whole regions of its own. */
  static long array(long contentBytes) {
    long size = roundUp(ARRAY_HEADER + contentBytes, 8);
    return REGION > 0 && size > REGION / 2 ? roundUp(size, REGION) : size;
  }

  private static long roundUp(long size, long unit) {
    return (size + unit - 1) / unit * unit;
  }

  private static String option(String name, String fallback) {
    try {
      HotSpotDiagnosticMXBean vm =
          ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
      return vm == null ? fallback : vm.getVMOption(name).getValue();
    } catch (RuntimeException | LinkageError notHotSpotOrNoManagementModule) {
      return fallback;
    }
  }
}
