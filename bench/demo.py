"""Runs the operators on a photograph and at a real model's shapes, checks them, and times them."""

import argparse
import statistics
import sys
from pathlib import Path

import numpy as np
import skimage.data
import torch
from PIL import Image, ImageOps

from opwright import ops, registry
from opwright.bench import table
from opwright.bench.artifact import case_name
from opwright.bench.measure import Bench, Job
from opwright.bench.options import PEERS
from opwright.bench.timing import host_timer, take_turns
from opwright.contract.model import BenchCase
from opwright.files import user_path

# Llama 2 7B with a prompt of 256 tokens: 4096 features, 32 heads and 32000 words.
_MODEL_CASES: list[tuple[str, str, dict[str, tuple[int, ...]], dict[str, float]]] = [
    ("rms_norm", "float32", {"x": (256, 4096), "weight": (4096,)}, {"eps": 1e-5}),
    ("rms_norm", "bfloat16", {"x": (256, 4096), "weight": (4096,)}, {"eps": 1e-5}),
    ("softmax", "float32", {"x": (32, 256, 256)}, {}),
    ("softmax", "bfloat16", {"x": (64, 32000)}, {}),
    ("add", "bfloat16", {"a": (256, 4096), "b": (256, 4096)}, {}),
]


def read_photograph(path: Path | None) -> np.ndarray:
    """Upright, as [H, W, C]: grey in 8 or 16 bits, or else RGB."""
    if path is None:
        return np.asarray(skimage.data.hubble_deep_field())
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
            if image.mode.startswith("I;16"):
                return np.atleast_3d(np.asarray(image).astype(np.uint16))
            return np.atleast_3d(
                np.asarray(image if image.mode in ("L", "F") else image.convert("RGB"))
            )
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from None


def _job(op: str, dtype: str, case: BenchCase, data: dict[str, np.ndarray]) -> Job:
    return Job(registry.entries()[op], case_name(case), case, dtype, data)


def _jobs(photograph: np.ndarray) -> list[Job]:
    height, width = photograph.shape[:2]
    resizes = [
        ((224, 224), "bilinear"),
        ((max(1, height * 2 // 3), max(1, width * 2 // 3)), "lanczos"),
    ]
    cases = [
        BenchCase({"x": photograph.shape}, {"size": size, "interpolation": how}, ())
        for size, how in resizes
    ]
    jobs = [_job("resize", photograph.dtype.name, case, {"x": photograph}) for case in cases]
    return jobs + [
        _job(op, dtype, BenchCase(shapes, more, ()), {}) for op, dtype, shapes, more in _MODEL_CASES
    ]


def _overhead() -> str:
    one = torch.ones(1)
    timers = {
        "ours": host_timer(lambda: ops.add(one, one)),
        "torch": host_timer(lambda: torch.add(one, one)),
    }
    ours, theirs = map(statistics.median, take_turns(timers).values())
    return (
        f"A call on one element takes {table.duration(ours)}, which is {ours / theirs:.2f} times "
        "torch.add's time."
    )


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="tools/bazel run //bench:demo --", description=__doc__)
    parser.add_argument(
        "photograph", nargs="?", type=user_path, help="default: scikit-image's Hubble deep field"
    )
    parser.add_argument(
        "--peer", action="append", choices=PEERS, help="only this peer; may be repeated"
    )
    options = parser.parse_args(arguments)
    runner = Bench(peers=options.peer or PEERS)
    try:
        photograph = read_photograph(options.photograph)
        runs = list(runner.run(_jobs(photograph)))
    except ValueError as error:
        print(f"demo: {error}", file=sys.stderr)
        return 1
    name = options.photograph or "the Hubble deep field"
    print(
        f"resize is on {name}, held to Pillow. The others are at Llama 2 7B's shapes, held to "
        "float64."
    )
    print("\n".join([table.render(runs), *sorted(runner.notes), _overhead()]))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
