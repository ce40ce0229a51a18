"""Compares the backend "opwright", with no fallback, with eager on PyTorch's OpInfo database."""

import argparse
import collections
import gc
import json
import logging
import os
import random
import re
import signal
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import torch

from tests.compile.opinfo_check import VERDICTS, check
from tests.compile.opinfo_page import newly_refused, page
from tests.compile.opinfo_samples import DTYPES, ENTRIES, ERRORS, supported

SAMPLES = {"float32": 6, ERRORS: 100}  # and one for each other dtype
SECONDS_AN_ENTRY = 600
TARGET = "//tests/compile:opinfo"
MODES = ("dynamic", "backward", "noncontiguous", "thorough", "inplace", "extremes")


def parse(argv):
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", default="", metavar="REGEX", help="the entries whose name has a match")
    add("--dtype", nargs="+", default=["float32"], choices=(*DTYPES, ERRORS, "all"))
    add("--samples", type=int, help="at most so many for each entry and dtype")
    add("--entries", type=int, metavar="N", help="a seeded choice of so many entries")
    add("--seed", type=int, default=0, help="chooses the entries and the samples")
    add("--dynamic", action="store_true", help="compile for dynamic shapes")
    add("--backward", action="store_true", help="compare gradients too")
    add("--noncontiguous", action="store_true", help="give the inputs gaps")
    add("--thorough", action="store_true", help="take OpInfo's larger set, its reference inputs")
    add("--inplace", action="store_true", help="call the in-place variants")
    add(
        "--extremes",
        type=int,
        nargs="?",
        const=1,
        default=0,
        metavar="ROUNDS",
        help="run each program again, with NaN, infinities and limits among the data",
    )
    add(
        "--shard",
        default="0/1",
        metavar="I/N",
        help="every Nth entry, from the Ith; I counts from 0",
    )
    add("--out", type=Path, metavar="DIR", help="keep the results here, and resume from them")
    add("--again", nargs="+", default=[], choices=VERDICTS, help="with --out: rerun these")
    add("--jobs", type=int, default=1, help="how many processes work")
    add("--page", help="write the support table to this file of the workspace")
    add("--against", type=Path, metavar="PAGE", help="fail if more is refused than this page says")
    settings = parser.parse_args(argv)
    groups = {"all": (*DTYPES, ERRORS)}
    settings.dtype = [dtype for name in settings.dtype for dtype in groups.get(name, [name])]
    settings.samples = {d: settings.samples or SAMPLES.get(d, 1) for d in settings.dtype}
    return settings


def _read(log):
    rows = map(json.loads, log.read_text().splitlines()) if log.exists() else ()
    return {(name, dtype): tuple(result) for name, dtype, *result in rows}


def _record(log, name, results):
    problems = collections.defaultdict(list)
    with log.open("a") as file:
        for dtype, (verdict, count, reason) in results.items():
            print(json.dumps([name, dtype, verdict, count, reason]), file=file)
            if verdict != "right":
                problems[verdict, reason].append(dtype)
    for (verdict, reason), dtypes in problems.items():
        print(f"{verdict} {name} {','.join(dtypes)}: {reason}", flush=True)


def _work(jobs, settings, log, progress):
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)  # a forked child cannot use its parent's pool
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
    for name, dtypes in jobs:
        signal.alarm(SECONDS_AN_ENTRY)
        _record(log, name, check(ENTRIES[name], dtypes, settings))
        os.write(progress, b".")


def _start(jobs, settings, log):
    """A child's id, and the pipe in which it counts the jobs that it has done."""
    reader, writer = os.pipe()
    sys.stdout.flush()
    if (child := os.fork()) == 0:
        try:
            _work(jobs, settings, log, writer)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writer)
    return child, reader


def _work_in_children(jobs, settings, log):
    """A fault in generated code ends a child, and the next one starts after that entry."""
    waiting, running = [jobs[k :: settings.jobs] for k in range(settings.jobs)], {}
    while True:
        for share in filter(None, waiting):
            child, reader = _start(share, settings, log)
            running[child] = share, reader
        if not running:
            return
        child, status = os.wait()
        share, reader = running.pop(child)
        left = share[len(os.read(reader, len(share))) :]
        os.close(reader)
        for name, dtypes in left[:1]:
            reason = f"the process ended with status {os.waitstatus_to_exitcode(status)}"
            _record(log, name, dict.fromkeys(dtypes, ("crashed", 0, reason)))
        waiting = [left[1:]]


def _chosen(settings):
    """The dtypes of each entry that is to run."""
    offered = {name: supported(info, settings) for name, info in ENTRIES.items()}
    dtypes = {name: [d for d in offered[name] if d in settings.dtype] for name in ENTRIES}
    names = [name for name in ENTRIES if dtypes[name] and re.search(settings.only, name)]
    if settings.entries:
        names = random.Random(settings.seed).sample(names, min(settings.entries, len(names)))
    first, step = map(int, settings.shard.split("/"))
    return {name: dtypes[name] for name in names[first::step]}


def run(settings):
    """{(entry, dtype): (verdict, samples judged, reason)}"""
    wanted = _chosen(settings)
    modes = [mode for mode in MODES if vars(settings)[mode]] + [str(settings.seed)]
    with tempfile.TemporaryDirectory() as scratch:
        log = (settings.out or Path(scratch)) / f"{'_'.join(['results', *modes])}.jsonl"
        log.parent.mkdir(parents=True, exist_ok=True)
        done = {key for key, row in _read(log).items() if row[0] not in settings.again}
        left = {name: [d for d in ds if (name, d) not in done] for name, ds in wanted.items()}
        _work_in_children([job for job in left.items() if job[1]], settings, log)
        known = _read(log)
    return {(name, d): known[name, d] for name, dtypes in wanted.items() for d in dtypes}


def main():
    settings, start = parse(sys.argv[1:]), time.monotonic()
    results = run(settings)
    for dtype in settings.dtype:
        counts = collections.Counter(row[0] for (_, d), row in results.items() if d == dtype)
        print(f"{dtype}: {', '.join(f'{counts[verdict]} {verdict}' for verdict in VERDICTS)}")
    print(f"{time.monotonic() - start:.0f} s, {sum(os.times()[:4]):.0f} core-seconds")
    if settings.page:
        path = Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "."), settings.page)
        path.write_text(page(results, settings.samples))
    lost = newly_refused(settings.against.read_text(), results) if settings.against else []
    for name, dtype in lost:
        print(f"{name} is now refused in {dtype}. If that is meant: tools/bazel run {TARGET}")
    return bool(lost) or any(row[0] in ("WRONG", "crashed") for row in results.values())


if __name__ == "__main__":
    sys.exit(main())
