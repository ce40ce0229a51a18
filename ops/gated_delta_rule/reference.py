"""The oracle of gated_delta_rule: one token at a time, with no chunks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

LONGEST = 257


def _states(
    k: np.ndarray, v: np.ndarray, g: np.ndarray, beta: np.ndarray, state: np.ndarray | None
) -> Iterator[np.ndarray]:
    """The first state, and that after each token."""
    batch, tokens, heads, key_size = k.shape
    state = np.zeros((batch, heads, key_size, v.shape[-1])) if state is None else state
    yield state
    for t in range(tokens):
        state = state * np.exp(g[:, t])[..., None, None]
        update = beta[:, t, :, None] * (v[:, t] - np.einsum("bhk,bhkv->bhv", k[:, t], state))
        state = state + k[:, t, :, :, None] * update[:, :, None]
        yield state


def _scaled(q: np.ndarray) -> np.ndarray:
    return q / np.sqrt(q.shape[-1])


def reference(
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    g: np.ndarray,
    beta: np.ndarray,
    state: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    states, output, q = _states(k, v, g, beta, state), np.empty(v.shape), _scaled(q)
    current = next(states)
    for t, current in enumerate(states):
        output[:, t] = np.einsum("bhk,bhkv->bhv", q[:, t], current)
    return output, current


def _length(x: np.ndarray, axis: int) -> np.ndarray:
    return np.sqrt(np.square(np.nan_to_num(x, posinf=0, neginf=0)).sum(axis, keepdims=True))


def magnitude(
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    g: np.ndarray,
    beta: np.ndarray,
    state: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """A column of the state is as accurate as its length, and that of what was written to it.

    An old length fades by the root of the decay: e^x has the error of a rounded x, times |x|.
    That is under 256 times the truly faded length, since e^-256 is out of range.
    """
    states, output = _states(k, v, g, beta, state), np.empty(v.shape)
    first = next(states)
    scale = true = _length(first, 2)[:, :, 0]
    for t, current in enumerate(states):
        faded = scale * np.exp(np.fmax(g[:, t], g[:, t] / 2))[..., None]
        written = _length(k[:, t], 2) * np.abs(beta[:, t, :, None] * v[:, t])
        scale = np.fmax(np.fmax(faded, written), _length(current, 2)[:, :, 0])
        true = np.fmax(true * np.exp(g[:, t])[..., None], written)
        true = np.fmax(true, _length(current, 2)[:, :, 0])
        scale = np.fmin(scale, 256 * true)
        output[:, t] = _length(_scaled(q[:, t]), 2) * scale
    # Below the normal numbers, each product rounds to a whole unit.
    floor = np.finfo(np.float32).tiny * (1 + k.shape[-1])
    return output + floor, np.broadcast_to(scale[:, :, None], first.shape) + floor


def _tamed(k: np.ndarray, g: np.ndarray, beta: np.ndarray) -> dict[str, np.ndarray]:
    """As a model makes them, or the recurrence grows without bound. NaN and infinities stay."""
    with np.errstate(all="ignore"):
        changed = {
            "k": k / np.maximum(_length(k, -1), 1),
            "g": -(np.abs(g) ** 3) / 8,
            "beta": 1 / (1 + np.exp(-beta)),
        }
    given = {"k": k, "g": g, "beta": beta}
    return {name: np.where(np.isfinite(x), changed[name], x) for name, x in given.items()}


def arguments(
    q: np.ndarray,
    k: np.ndarray,
    v: np.ndarray,
    g: np.ndarray,
    beta: np.ndarray,
    state: np.ndarray | None,
    keep_shapes: bool = False,
) -> dict[str, np.ndarray | None]:
    """A case keeps few of its heads, since five sizes multiply."""
    few = slice(None if keep_shapes else 2 if k.size * v.shape[-1] > 20_000 else 3)
    tokens = {"q": q, "v": v, **_tamed(k, g, beta)}
    kept = {name: x[few, :, few] for name, x in tokens.items()}
    return {**kept, "state": None if state is None else state[few, few]}


def _sequence(shape: tuple[int, int, int], key_size: int, value_size: int) -> dict[str, Any]:
    rng = np.random.default_rng(shape)
    sizes = {"q": (key_size,), "k": (key_size,), "v": (value_size,), "g": (), "beta": ()}
    drawn = {name: rng.standard_normal(shape + size) for name, size in sizes.items()}
    state = rng.standard_normal((shape[0], shape[2], key_size, value_size))
    return drawn | _tamed(drawn["k"], drawn["g"], drawn["beta"]) | {"state": state}


def samples() -> Iterator[dict[str, Any]]:
    # The second token halves the state [2, 0, 0, 0], and writes half of 5 - 1 to it.
    unit = np.array([1.0, 0, 0, 0]).reshape(1, 1, 1, 4).repeat(2, 1)
    yield {
        "q": 2 * unit,
        "k": unit,
        "v": [[[[2]], [[5]]]],
        "g": [[[0], [-np.log(2)]]],
        "beta": [[[1], [0.5]]],
        "expected": ([[[[2]], [[3]]]], [[[[3], [0], [0], [0]]]]),
    }
    for dtype in ("float32", "float16", "bfloat16"):
        # Several slabs, with a part of a chunk or a few tokens after them.
        yield _sequence((1, 309, 2), 24, 40) | {"dtype": dtype}
        yield _sequence((2, 67, 1), 80, 112) | {"dtype": dtype, "state": None}
    # One head, which threads share by its columns.
    yield _sequence((1, 64, 1), 64, 150)
    # Strong decays and then weak ones, whose running sums cancel; and a state that is cleared.
    cancelling = _sequence((1, 64, 2), 8, 8)
    cancelling["g"][:, :8], cancelling["g"][:, 40] = -997.3, -np.inf
    yield cancelling
    # A large state, or a large value, that fades by far while some columns get nothing new.
    for name, index in (("state", slice(None)), ("v", 33)):
        fading = _sequence((1, 64, 2), 8, 40)
        fading["g"][...], fading["v"][..., 17:20] = -1.5, 0
        fading["g"][:, :32] *= name == "state"
        fading[name][:, index] = 1e25
        yield fading
    # The same from one negative element: in the state's last row, or the first token's value.
    for name in ("state", "v"):
        fading = _sequence((1, 64, 1), 8, 40)
        fading["g"][...], fading["v"][..., 18], fading["state"][..., 18] = -1.5, 0, 0
        fading["k"] = -np.abs(fading["k"])
        fading[name][0, 0, -1, 18] = -1e25
        yield fading
    # Only the first token decays, and the output's columns lie apart.
    sudden = _sequence((1, 64, 1), 8, 40)
    sudden["g"][...], sudden["g"][:, 0], sudden["state"][..., 37] = 0, -45, 1e25
    yield sudden | {"v": np.asfortranarray(sudden["v"])}
    # A memory that does not fade, and one key again and again.
    lasting = _sequence((1, 160, 2), 16, 8)
    lasting["g"][...], lasting["k"][:, :, 1] = 0, lasting["k"][:, :1, 1]
    yield lasting
    # The tokens before a NaN in their chunk, and the columns beside it, do not see it.
    for name, place in (("v", (0, 50, 1, 37)), ("k", (0, 20, 0, 3)), ("g", (0, 63, 1))):
        spoilt = _sequence((1, 70, 2), 8, 40)
        spoilt[name][place] = np.nan
        yield spoilt
