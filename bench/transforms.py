"""Times opwright.transforms beside torchvision's, and a DataLoader beside Albumentations' too."""

import argparse
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from skimage import data
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2

from opwright import runtime, tabular, transforms
from opwright.bench.timing import host_timer, take_turns

_MEAN, _STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_SIZES = [(500, 375), (375, 500), (500, 333), (640, 480)]  # those most common in ImageNet and COCO
_RECIPES: dict[str, Callable[[Any], list[Any]]] = {
    "Resize, CenterCrop": lambda t: [t.Resize(256), t.CenterCrop(224)],
    "RandomResizedCrop, flip, ColorJitter": lambda t: [
        t.RandomResizedCrop(224),
        t.RandomHorizontalFlip(),
        t.ColorJitter(0.4, 0.4, 0.4, 0.1),
    ],
    "RandomResizedCrop, flip, RandAugment": lambda t: [
        t.RandomResizedCrop(224),
        t.RandomHorizontalFlip(),
        t.RandAugment(),
    ],
}
Pipeline = Callable[[Image.Image], torch.Tensor]


def _photographs() -> list[Image.Image]:
    scenes = (data.astronaut(), data.coffee(), data.chelsea(), data.rocket())
    return [Image.fromarray(x).resize(size) for x, size in itertools.product(scenes, _SIZES)]


def _pipelines(recipe: Callable[[Any], list[Any]]) -> Iterator[tuple[str, Pipeline]]:
    for name, t in (("ours", transforms), ("torchvision", v2)):
        floats = [t.ToDtype(torch.float32, scale=True), t.Normalize(_MEAN, _STD)]
        yield name, t.Compose([*recipe(t), t.ToImage(), *floats])
        yield f"{name}, ToImage first", t.Compose([t.ToImage(), *recipe(t), *floats])


def _pass_over(photographs: list[Image.Image], pipeline: Pipeline) -> Callable[[], None]:
    def call() -> None:
        torch.manual_seed(0)
        for photograph in photographs * 4:
            pipeline(photograph)

    return call


def _one_thread(photographs: list[Image.Image]) -> str:
    rows: list[list[str]] = []
    ratios = []
    for title, recipe in _RECIPES.items():
        pipelines = dict(_pipelines(recipe))
        ours, theirs = pipelines["ours"], pipelines["torchvision"]
        for seed, photograph in enumerate(photographs):
            pair = [(torch.manual_seed(seed), each(photograph))[1] for each in (ours, theirs)]
            if not torch.equal(*pair):
                raise SystemExit(f"{title}: the pixels differ from torchvision's at seed {seed}")
        timers = {
            name: host_timer(_pass_over(photographs, each)) for name, each in pipelines.items()
        }
        seconds = {name: min(each) for name, each in take_turns(timers).items()}
        rates = {name: 4 * len(photographs) / each for name, each in seconds.items()}
        ratios.append(rates["ours"] / max(rates[name] for name in rates if "torchvision" in name))
        rows = rows or [["Images a second", *rates, "ours over the faster"]]
        rows.append([title, *(f"{rate:,.0f}" for rate in rates.values()), f"{ratios[-1]:.2f}x"])
    mean = statistics.geometric_mean(ratios)
    return f"{tabular.aligned(rows, 1, 'pipe')}\n\nGeometric mean: {mean:.2f}x"


class _Files(Dataset[torch.Tensor]):
    def __init__(self, paths: list[Path], pipeline: Pipeline) -> None:
        self._paths, self._pipeline = paths, pipeline

    def __len__(self) -> int:
        return 2048

    def __getitem__(self, index: int) -> torch.Tensor:
        with Image.open(self._paths[index % len(self._paths)]) as image:
            return self._pipeline(image)


def _albumentations() -> Pipeline:
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    import albumentations as a
    import cv2

    cv2.setNumThreads(0)
    steps = [
        a.RandomResizedCrop((224, 224)),
        a.HorizontalFlip(),
        a.ColorJitter(0.4, 0.4, 0.4, 0.1, p=1),
    ]
    pipeline = a.Compose([*steps, a.Normalize(_MEAN, _STD), a.ToTensorV2()])
    return lambda image: pipeline(image=np.asarray(image))["image"]


def _decoded(image: Image.Image) -> torch.Tensor:
    image.load()
    return torch.zeros(3, 224, 224)


def _loaders(photographs: list[Image.Image], workers: int) -> str:
    title = "RandomResizedCrop, flip, ColorJitter"
    pipelines = {name: each for name, each in _pipelines(_RECIPES[title]) if "," not in name}
    pipelines |= {"Albumentations": _albumentations(), "decoding alone": _decoded}
    rates = dict.fromkeys(pipelines, 0.0)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{k}.jpg") for k in range(len(photographs))]
        for photograph, path in zip(photographs, paths, strict=True):
            photograph.save(path, quality=90)
        for _, name in itertools.product(range(2), pipelines):
            files, start = _Files(paths, pipelines[name]), time.perf_counter()
            loader = DataLoader(files, 32, num_workers=workers, multiprocessing_context="fork")
            count = sum(map(len, loader))
            rates[name] = max(rates[name], count / (time.perf_counter() - start))
    rows = [[f"JPEG files a second, {workers} workers", *rates]]
    return tabular.aligned([*rows, [title, *(f"{r:,.0f}" for r in rates.values())]], 1, "pipe")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2, help="the DataLoader's; 0 leaves it out")
    workers, photographs = parser.parse_args().workers, _photographs()
    torch.set_num_threads(1)
    runtime.set_num_threads(1)
    print(_one_thread(photographs), flush=True)
    if workers:
        print(f"\n{_loaders(photographs, workers)}")


if __name__ == "__main__":
    main()
