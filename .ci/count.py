"""Counts what .ci/run left in a folder: each lint step, and each test case of each test."""

import json
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def _cases(report: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.is_file() else ():
        tags = {child.tag for child in case}
        counts[
            "failed"
            if tags & {"failure", "error"}
            else "skipped"
            if "skipped" in tags
            else "passed"
        ] += 1
    return counts


def _bazel(events: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for event in map(json.loads, events.read_text().splitlines() if events.exists() else []):
        if result := event.get("testResult"):
            reports = [
                file["uri"]
                for file in result.get("testActionOutput", [])
                if file["name"] == "test.xml"
            ]
            own = _cases(Path(unquote(urlparse(reports[0]).path))) if reports else Counter()
            passed = result["status"] == "PASSED"
            counts += (
                own
                if own and (passed or own["failed"])
                else Counter(["passed" if passed else "failed"])
            )
        elif event.get("aborted", {}).get("reason") == "SKIPPED":
            counts["skipped"] += (
                event["id"].get("targetCompleted", {}).get("label", "").endswith("_test")
            )
    return counts


def main(folder: Path) -> int:
    suites = {report.stem: _cases(report) for report in folder.glob("*.xml")}
    suites["bazel"] = _bazel(folder / "bazel.json")
    total: Counter[str] = Counter()
    for status in sorted(folder.glob("*.status")):
        succeeded = status.read_text().strip() == "0"
        counts = suites.get(status.stem, Counter(passed=int(succeeded)))
        if not succeeded:
            print(f"FAILED: {status.stem}")
            counts["failed"] = max(counts["failed"], 1)
        total += counts
    if total["skipped"]:
        print(f"{total['skipped']} skipped, for want of a GPU or a tool, and not counted as passed")
    print(f"{total['passed']} passed, {total['failed']} failed")
    return int(total["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
