"""The benchmark's command line. It imports nothing heavy, so that `opwright --help` is quick."""

import argparse
import os
import time
from pathlib import Path

from opwright.files import user_path

PEERS = ("eager", "inductor", "opencv", "pillow")
MODEL_PEERS = ("eager", "inductor", "inductor_frozen", "onnxruntime", "openvino")


def default_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "opwright" / "bench" / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}"


def add_to(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--lang",
        choices=["c", "python", "both"],
        default="python",
        help="where the timed calls come from",
    )
    add("--dtype", action="append", help="only this dtype; may be repeated")
    add(
        "--peer",
        action="append",
        choices=list(dict.fromkeys(PEERS + MODEL_PEERS)),
        help="only this peer; may be repeated",
    )
    add(
        "--models", action="store_true", help="time whole models under torch.compile, not operators"
    )
    add(
        "--quantized",
        action="store_true",
        help="measure models in int8 and int4, beside llama.cpp and ONNX Runtime",
    )
    add("--model", action="append", metavar="NAME", help="only this model; may be repeated")
    add("--layers", type=int, metavar="N", help="give each transformer model N layers")
    add("--training", action="store_true", help="time a model's forward and backward pass")
    add(
        "--out",
        type=user_path,
        metavar="DIR",
        help="where the JSON artifacts go (default: under ~/.cache/opwright/bench)",
    )
    add(
        "--resume",
        action="store_true",
        help="keep the good cases that --out has of this source and SKU",
    )
    sizes = parser.add_mutually_exclusive_group()
    sizes.add_argument("--calibrate", action="store_true", help="size each case to take 1 to 2 ms")
    sizes.add_argument(
        "--compare",
        action="store_true",
        help="run this SKU's baseline again, and exit 1 on a regression",
    )
    sizes.add_argument(
        "--memory",
        action="store_true",
        help="measure the peak memory of the `bench_memory` cases, beside torch eager's",
    )
    add(
        "--report",
        type=user_path,
        nargs="?",
        const=True,
        metavar="FILE",
        help="write an HTML page (default: report.html beside the artifacts); needs matplotlib",
    )
    add(
        "--from",
        dest="source",
        type=user_path,
        metavar="DIR",
        help="time nothing: show, compare or report the artifacts in DIR",
    )
    add(
        "--profile",
        type=float,
        nargs="?",
        const=True,
        metavar="SECONDS",
        help="call the first case in a loop, for a profiler, and time nothing; for models, "
        "without SECONDS, list each kernel's time",
    )
