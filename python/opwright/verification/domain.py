"""The elements that an argument may hold, and a short recipe for drawing them."""

import math
from dataclasses import dataclass, fields

import numpy as np

from opwright.contract.dtypes import DTYPES
from opwright.testing import values
from opwright.testing.numerics import quantise

_SCALES = {"small": 1e-3, "large": 60.0}
FLAVOURS = (*values.FLAVOURS, *_SCALES)


@dataclass(frozen=True)
class Domain:
    low: float = -math.inf
    high: float = math.inf
    pool: tuple[float, ...] = ()  # all elements are among these; or with bounds, a few are
    is_sorted: bool = False  # along the last dimension

    @property
    def has_flavours(self) -> bool:
        return self.high == math.inf and not self.pool

    def __repr__(self) -> str:
        own = (field.name for field in fields(self) if getattr(self, field.name) != field.default)
        return f"Domain({', '.join(f'{name}={getattr(self, name)!r}' for name in own)})"


@dataclass(frozen=True)
class Drawing:
    shape: tuple[int, ...]
    domain: Domain
    flavour: str
    seed: int

    def draw(self, dtype: str) -> np.ndarray:
        rng, shape, domain = np.random.default_rng(self.seed), self.shape, self.domain
        is_bounded = domain.high < math.inf
        if is_bounded and not DTYPES[dtype].floating:
            found = rng.integers(int(domain.low), int(domain.high), shape, dtype, endpoint=True)
        elif is_bounded and domain.low > -math.inf:
            found = rng.uniform(domain.low, domain.high, shape)
        elif domain.pool:
            found = rng.choice(np.array(domain.pool), shape)
        else:
            flavour = "normal" if self.flavour in _SCALES else self.flavour
            found = values.draw(rng, shape, dtype, flavour) * _SCALES.get(self.flavour, 1)
            if is_bounded or domain.low > -math.inf:
                found = domain.high - np.abs(found) if is_bounded else domain.low + np.abs(found)
        if is_bounded and domain.pool:
            found = np.where(rng.random(shape) < 0.2, rng.choice(domain.pool, shape), found)
        return quantise(np.sort(found) if domain.is_sorted and shape else found, dtype)
