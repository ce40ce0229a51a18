"""Classifies photographs with a ResNet, fed by `preprocess` and by Pillow, and times both.

Exits with 1 unless the two give the same logits, bit for bit.
"""

import argparse
import functools
import statistics
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForImageClassification
from transformers.models.convnext.image_processing_pil_convnext import ConvNextImageProcessorPil

from examples.resnet import photographs, pipelines
from opwright import runtime
from opwright.bench import machine, timing
from opwright.tabular import aligned

MODEL = "microsoft/resnet-50"
SHOWN_CLASSES = 3


@torch.inference_mode()
def _logits(model: Any, pixels: np.ndarray) -> torch.Tensor:
    return model(pixel_values=torch.from_numpy(pixels)).logits


def _best_classes(model: Any, logits: torch.Tensor) -> str:
    shares, classes = logits.softmax(-1).topk(min(SHOWN_CLASSES, len(logits)))
    names = (model.config.id2label[k].partition(",")[0] for k in classes.tolist())
    return ", ".join(
        f"{name} {share:.0%}" for name, share in zip(names, shares.tolist(), strict=True)
    )


def _same_logits(model: Any, processor: Any, paths: Sequence[Path], batch: int) -> bool:
    settings, different = pipelines.Settings.of(processor), 0
    for start in range(0, len(paths), batch):
        own = paths[start : start + batch]
        images = [photographs.decode(path) for path in own]
        ours = _logits(model, pipelines.with_opwright(images, settings))
        theirs = _logits(model, pipelines.with_processor(images, processor))
        for path, image, found, wanted in zip(own, images, ours, theirs, strict=True):
            print(f"  {path.name}, {image.height} x {image.width}: {_best_classes(model, found)}")
            if not torch.equal(found, wanted):
                different += 1
                print(f"    The logits differ by up to {(found - wanted).abs().max():.1e}.")
    if different:
        print(
            f"The logits of {different} of {len(paths)} are DIFFERENT from the Pillow pipeline's."
        )
    else:
        print("The logits are those of the Pillow pipeline, bit for bit.")
    return not different


def _report_speed(
    model: Any, processor: Any, paths: Sequence[Path], batch: int, turns: int
) -> None:
    machine.keep_freed_memory()
    settings = pipelines.Settings.of(processor)
    images = [photographs.decode(paths[k % len(paths)]) for k in range(batch)]
    arrays = [np.asarray(image) for image in images]
    feeds: dict[str, Callable[[], np.ndarray]] = {
        "preprocess, from arrays": lambda: pipelines.with_opwright(arrays, settings),
        "preprocess, from PIL images": lambda: pipelines.with_opwright(images, settings),
        "Pillow and NumPy": lambda: pipelines.with_pillow(images, settings),
        "transformers' processor": lambda: pipelines.with_processor(images, processor),
    }

    def rates(then: Callable[[np.ndarray], object]) -> list[str]:
        def run(feed: Callable[[], np.ndarray]) -> object:
            return then(feed())

        timers = {name: timing.host_timer(functools.partial(run, f)) for name, f in feeds.items()}
        samples = timing.take_turns(timers, turns)
        return [f"{batch / statistics.median(samples[name]):,.1f}" for name in feeds]

    columns = feeds, rates(lambda pixels: pixels), rates(functools.partial(_logits, model))
    rows = [("images a second", "alone", "with the model"), *zip(*columns, strict=True)]
    threads = f"{runtime.num_threads()} threads with {runtime.isa()}"
    print(f"\nBatches of {batch} decoded images, on {threads}:")
    print(aligned(rows, 1))


def _count(text: str) -> int:
    if (count := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"it is {count}, and must be 1 or more")
    return count


def _run(options: argparse.Namespace) -> int:
    paths = list(photographs.find(options.photographs)) or photographs.samples()
    processor = ConvNextImageProcessorPil.from_pretrained(options.model)
    model = AutoModelForImageClassification.from_pretrained(options.model).float().eval()
    if model.config.model_type != "resnet":
        raise ValueError(f"{options.model} is a {model.config.model_type} model; supported: resnet")
    print(f"The model is {options.model}, with {pipelines.Settings.of(processor)}.")
    if not options.photographs:
        credits = "; ".join(f"{name}: {credit}" for name, credit in photographs.SAMPLES.items())
        print(f"The photographs come with scikit-image ({credits}).")
    if not _same_logits(model, processor, paths, options.batch):
        return 1
    if not options.no_timing:
        _report_speed(model, processor, paths, options.batch, options.turns)
    return 0


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tools/bazel run //examples/resnet --", description=__doc__
    )
    add = parser.add_argument
    add("photographs", nargs="*", help="files or folders (default: some of scikit-image's)")
    add("--model", metavar="NAME", default=MODEL, help=f"or an absolute path (default: {MODEL})")
    add("--batch", type=_count, default=5, help="how many images go through at once")
    add("--turns", type=_count, default=5, help="that each pipeline takes at each timed task")
    add("--no-timing", action="store_true", help="only compare")
    try:
        return _run(parser.parse_args(arguments))
    except (OSError, ValueError) as error:
        print(f"resnet: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
