"""Pipelines that can be built from either package, and images to try them on."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from PIL import Image

DIGESTS = Path(__file__).with_name("digests.json")
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

# Masks and boxes follow these.
MOVES = [
    "Resize(37)",
    "Resize((70, 21), 'bicubic')",
    "Resize(None, 'lanczos', max_size=40)",
    "Resize(45, 'nearest', max_size=50)",
    "Resize((33, 90), 'nearest-exact')",
    "CenterCrop(30)",
    "CenterCrop((27, 200))",
    "RandomCrop((20, 31))",
    "RandomCrop(80, padding=(1, 2, 3, 4), pad_if_needed=True, fill=7)",
    "RandomResizedCrop(32)",
    "RandomResizedCrop((20, 50), (2, 3), (3, 4), 'bicubic')",
    "Pad((3, 5), fill=200)",
    "Pad((-3, 5, 2, -4))",
    "RandomHorizontalFlip()",
    "RandomVerticalFlip(0.7)",
    "RandomRotation(40)",
    "RandomRotation((90, 90), 'bilinear', expand=True)",
    "RandomRotation((180, 180))",
    "RandomRotation(170, 'bilinear', center=(10, 3.5), fill=90)",
    "RandomAffine(30, (0.1, 0.3), (0.7, 1.4), (-10, 10, -20, 5))",
    "RandomAffine(0, (0.2, 0.2), (0.5, 2), fill=9)",
    "RandomAffine(10, shear=20, interpolation='bilinear', center=(0, 9))",
    "RandomPerspective()",
    "RandomPerspective(0.9, 1, 'nearest', 50)",
]
OTHERS = [
    "RandomRotation(170, expand=True)",
    "RandomRotation(60, 'bilinear', expand=True, center=(4, 30))",
    "Pad(4, padding_mode='edge')",
    "Pad((4, 9), padding_mode='reflect')",
    "RandomCrop(32, 6, padding_mode='symmetric')",
    "ColorJitter(brightness=0.9)",
    "ColorJitter(contrast=(0.2, 3))",
    "ColorJitter(saturation=1.5)",
    "ColorJitter(hue=0.5)",
    "Grayscale()",
    "Grayscale(3)",
    "RandomGrayscale(0.5)",
    "RandomInvert()",
    "RandomPosterize(3)",
    "RandomSolarize(0.5)",
    "RandomAutocontrast()",
    "RandomEqualize()",
    "RandomAdjustSharpness(1.8)",
    "RandomErasing(0.8)",
    "RandomErasing(1, value=33)",
    "TrivialAugmentWide()",
    "TrivialAugmentWide(interpolation='bilinear', fill=128)",
]
# In floating point, so held within one level.
BLURS = ["GaussianBlur(5)", "GaussianBlur((23, 3), (0.5, 9))"]
FLOATS = "ToImage(), ToDtype(torch.float32, scale=True), Normalize(MEAN, STD)"
CHAINS = [
    f"Resize(40), CenterCrop(31), {FLOATS}",
    "Resize(40, 3), RandomHorizontalFlip(), RandomCrop(25), ToTensor(), Normalize(MEAN, STD)",
    f"RandomResizedCrop(32), RandomHorizontalFlip(), ColorJitter(0.4, 0.4, 0.4, 0.1), {FLOATS}",
    f"RandomResizedCrop(32), RandAugment(), {FLOATS}, RandomErasing(value=0.5)",
    "RandAugment(3, 25, interpolation='bicubic', fill=(1, 2, 3)), RandomCrop(20)",
    "AutoAugment()",
    "AutoAugment(AutoAugmentPolicy.CIFAR10)",
    "AutoAugment(AutoAugmentPolicy.SVHN)",
    "Resize((20, 90), 'box'), RandomCrop(16), Resize(30, 'hamming')",
    "RandomRotation(30, 'bicubic'), RandomVerticalFlip(), RandomInvert(), RandomCrop(22)",
    "RandomApply([ColorJitter(0.8, 0.8), RandomCrop(30)], 0.6), RandomSolarize(99), CenterCrop(9)",
    "RandomChoice([Grayscale(), RandomCrop(12), RandomPosterize(2)], [1, 2, 3]), PILToTensor()",
    "ToTensor(), RandomCrop(40, 4), RandomHorizontalFlip(), Normalize(MEAN, STD), RandomCrop(30)",
    "Grayscale(), ToImage(), ToDtype(torch.float16, scale=True), RandomVerticalFlip()",
    "RandomCrop(30), lambda x: x.rotate(torch.rand(1).item() * 90), RandomCrop(20), ToTensor()",
]


def build(package, steps):
    return package.Compose(eval(f"[{steps}]", vars(package) | globals()))


def picture(seed, mode="RGB"):
    """Smooth colours under noise, of less than the full range."""
    rng = np.random.default_rng(seed)
    height, width = rng.integers(41, 76, 2)
    smooth = rng.integers(10, 200, (5, 5, 4)).repeat(16, 0).repeat(16, 1)[:height, :width]
    pixels = Image.fromarray((smooth + rng.integers(0, 40, smooth.shape)).astype(np.uint8))
    return pixels if mode == "RGBA" else pixels.convert("RGB").convert(mode)


def drawn(seed, pipeline, *inputs):
    """The result, and the next random number after it."""
    torch.manual_seed(seed)
    return pipeline(*inputs), torch.rand(1).item()


def digest(package, steps):
    pipeline, total = build(package, steps), hashlib.sha256()
    for seed in range(24):
        result, following = drawn(seed, pipeline, picture(seed))
        pixels = np.asarray(result)
        total.update(f"{pixels.shape} {pixels.dtype} {following}".encode() + pixels.tobytes())
    return total.hexdigest()[:16]
