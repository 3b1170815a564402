"""Prints the changes in a japicmp report that break a program which follows the manual."""
import sys
from xml.etree import ElementTree

# Users may mock these but not implement them, so they may gain abstract methods.
NOT_IMPLEMENTED = {
    "io.recordcache." + name for name in ("RecordCache", "RecordReader", "RecordTable", "TableStatus")
}
NEW_ABSTRACT_METHOD = {"METHOD_ADDED_TO_INTERFACE", "METHOD_NOW_ABSTRACT"}

breaks = []
for changed in ElementTree.parse(sys.argv[1]).iter("class"):
    name = changed.get("fullyQualifiedName")
    for member in changed.iter():
        for change in member.findall("compatibilityChanges/compatibilityChange"):
            kind = change.get("type")
            compatible = change.get("binaryCompatible") == change.get("sourceCompatible") == "true"
            if not compatible and not (name in NOT_IMPLEMENTED and kind in NEW_ABSTRACT_METHOD):
                breaks.append(f"{name} {member.get('name', '')}: {kind}")
sys.exit("\n".join(breaks) or 0)
