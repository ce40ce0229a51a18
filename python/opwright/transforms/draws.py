"""Random numbers from torch's generator, each by the call that torchvision draws it with."""

import functools

import numpy as np
import torch


def uniform(low: float, high: float) -> float:
    return torch.empty(1).uniform_(low, high).item()


@functools.lru_cache
def _logarithms(low: float, high: float) -> list[float]:
    return torch.tensor([low, high]).log().tolist()


def log_uniform(low: float, high: float) -> float:
    return torch.empty(1).uniform_(*_logarithms(low, high)).exp_().item()


def integer(low: int, beyond: int) -> int:
    return int(torch.randint(low, beyond, ()).item())


def below(p: float) -> bool:
    return torch.rand(()).item() < float(np.float32(p))


def at_most(p: float) -> bool:
    return torch.rand(()).item() <= float(np.float32(p))
