"""mkop --from: a contract's signature, from a reference and an example."""

import keyword
import re
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace

import numpy as np

from opwright.contract.model import PLACEHOLDER
from opwright.files import user_path
from opwright.verification import arrays, loading
from opwright.verification.api import subject_of
from opwright.verification.calls import GRADIENT
from opwright.verification.inference import infer
from opwright.verification.judge import Answer
from opwright.verification.space import Recipe, Sizes, Space
from opwright.verification.subject import Standard, Trial
from opwright.verification.worker import Worker
from tools.mkop.skeleton import Signature

_Ask = Callable[[Trial], Answer | str]
# C, the kernels' templates and the references use these.
_TAKEN = (
    "out row dtype self input int float double char long const default signed layout index size"
)


def _names(space: Space) -> list[str]:
    own = (re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_") for name in space.names)
    names = [
        f"x{k or ''}"
        if not name[:1].isalpha() or name in _TAKEN.split() or keyword.iskeyword(name)
        else name
        for k, name in enumerate(own)
    ]
    return [f"{name}{k}" if name in names[:k] else name for k, name in enumerate(names)]


def _result_sizes(space: Space, sizes: Sizes, answer: _Ask, usual: Answer) -> dict[str, list[str]]:
    """A size that follows one free size in a straight line is written so."""
    terms: dict[tuple[str, int], list[str]] = {}
    for symbol in space.symbols:
        length, slot = symbol.of(sizes), min(symbol.factors, key=symbol.factors.__getitem__)
        letter = space.size_text(slot).split()[-1]
        others = [answer(space.trial(Recipe(symbol.set_to(n * length, sizes)))) for n in (2, 3)]
        for name, shape in usual.shapes.items():
            for d, size in enumerate(shape):
                grown = [
                    other.shapes[name][d] - size for other in others if isinstance(other, Answer)
                ]
                slope = grown[0] // length if grown else 0
                if any(grown):
                    text = f"{slope} * {letter}".removeprefix("1 * ")
                    text += f" + {size - slope * length}".replace("+ -", "- ").removesuffix(" + 0")
                    is_line = grown == [slope * length, 2 * slope * length]
                    terms.setdefault((name, d), []).append(text if is_line else "")
    found = {}
    for name, shape in usual.shapes.items():
        texts = [terms.get((name, d), [str(size)]) for d, size in enumerate(shape)]
        found[name] = [own[0] if len(own) == 1 else "" for own in texts]
    return found


def _conditions(space: Space, sizes: Sizes, answer: _Ask, kind: str) -> list[str]:
    """On the free sizes: the least that the reference takes, and their steps."""
    found = []
    for symbol in {"custom": space.symbols, "rowwise": space.symbols[-1:]}.get(kind, ()):
        letter = "D" if kind == "rowwise" else space.size_text(min(symbol.factors)).split()[-1]
        trials = (space.trial(Recipe(symbol.set_to(n, sizes))) for n in range(symbol.of(sizes)))
        least = next((n for n, t in enumerate(trials) if isinstance(answer(t), Answer)), 0)
        found += [f"{letter} >= {least}"] * bool(least)
        found += [f"{letter} % {symbol.step} == 0"] * (symbol.step > 1)
    return found


def _without_sizing_scalars(space: Space, sizes: Sizes, answer: _Ask, usual: Answer) -> None:
    """Those stay as in the example, for which the shapes hold."""
    for k, values in list(space.scalars.items()):
        others = (answer(space.trial(Recipe(sizes, scalars={k: value}))) for value in values)
        if any(isinstance(other, Answer) and other.shapes != usual.shapes for other in others):
            del space.scalars[k]


def _reach(space: Space, sizes: Sizes, answer: _Ask, usual: Answer, whole: list[int]) -> str:
    """The kind, by the results that change with the first element of the `whole` arrays."""
    trial = space.trial(Recipe(sizes))
    changed = dict(trial.changed)
    for k in whole:
        values = changed[k].values.copy()
        values.flat[0] = np.abs(values).max() + 1
        changed[k] = replace(changed[k], source=values)
    other = answer(replace(trial, changed=changed))
    if isinstance(other, str) or other.values is None or not other.values.ndim:
        return "custom"
    places = np.flatnonzero(other.values != usual.values)
    if places.tolist() == [0] and whole == space.arrays:
        return "unary"
    is_one_row = places.size and places.max() < other.values.shape[-1] < other.values.size
    return "rowwise" if is_one_row else "custom"


def _kind_and_shapes(
    space: Space, sizes: Sizes, answer: _Ask, usual: Answer, dims: Mapping[str, list[str]]
) -> tuple[str, dict[str, str]]:
    first, *_ = dims.values()
    dtypes = {*usual.dtypes.values(), *(arrays.dtype_of(space.leaves[k]) for k in space.arrays)}
    whole = [k for k, own in zip(space.arrays, dims.values(), strict=False) if own == first]
    *given, result = dims.values()
    kind = "custom"
    if len(given) == len(space.arrays) and result == first and all(map(str.isalpha, first)):
        is_plain = len(dtypes) == 1 and "float" in min(dtypes) and set(whole) <= set(space.domains)
        if is_plain and all(own in (first, first[-1:]) for own in given):
            kind = _reach(space, sizes, answer, usual, whole)
    if kind == "rowwise":
        return kind, {name: "[..., D]" if own == first else "[D]" for name, own in dims.items()}
    return kind, {name: f"[{', '.join(size or '1' for size in own)}]" for name, own in dims.items()}


def signature(reference: str, example: str) -> tuple[Signature, dict[str, str]]:
    """With the files that its reference needs."""
    function, scope = loading.function_at(reference)
    subject = subject_of(function, function, [loading.evaluated(example, scope)])
    with closing(Worker(subject)) as worker:
        answer = worker.ask
        space, sizes = infer(subject, 0, answer, Standard(), {})
        usual = answer(space.trial(Recipe(sizes)))
        if isinstance(usual, str) or space.standard.compared or not usual.shapes:
            raise ValueError(
                "--from needs a reference that returns its results, and writes to none"
            )
        _without_sizing_scalars(space, sizes, answer, usual)
        own = {name: n for name, n in usual.shapes.items() if not name.startswith(GRADIENT)}
        usual, names = replace(usual, shapes=own), _names(space)
        results = [f"out{k}" for k in range(len(own))] if len(own) > 1 else ["out"]
        dims = {
            names[k]: [space.size_text((k, d)) for d in range(space.leaves[k].ndim)]
            for k in space.arrays
        }
        dims |= zip(results, _result_sizes(space, sizes, answer, usual).values(), strict=True)
        kind, shapes = _kind_and_shapes(space, sizes, answer, usual, dims)
        conditions = _conditions(space, sizes, answer, kind)

    dtypes = {names[k]: arrays.dtype_of(space.leaves[k]) for k in space.arrays}
    dtypes |= {name: usual.dtypes[key] or "float64" for name, key in zip(results, own, strict=True)}
    is_torch = any(map(arrays.is_tensor, space.leaves))
    passed = (
        names[k] if k in space.arrays or k in space.scalars else _constant(space, k, names)
        for k in range(len(names))
    )
    arguments = ", ".join(map(_code, arrays.rebuilt(subject.examples[0], passed)))
    file, _, name = reference.rpartition(":")
    is_file = file.endswith(".py")
    path = name if is_file else reference.replace(":", ".")
    module = (
        f"from .shared import {name.partition('.')[0]}"
        if is_file
        else f"import {path.rpartition('.')[0]}"
    )
    found = Signature(
        variety=kind,
        tensors=tuple(names[k] for k in space.arrays),
        results=tuple(results),
        scalars={names[k]: space.leaves[k] for k in space.scalars},
        shapes={"return" if name == "out" else name: text for name, text in shapes.items()},
        dtypes={"return" if name == "out" else name: dtype for name, dtype in dtypes.items()},
        bench={names[k]: tuple(space.leaves[k].shape) for k in space.arrays},
        condition=" and ".join(conditions),
        remark=f"{PLACEHOLDER}: a result's size was not found, and is 1"
        * any("" in own for own in dims.values()),
        imports="" if is_torch and module.startswith("import torch") else module,
        call=f"{path}({arguments})",
        is_torch=is_torch,
    )
    return found, {"shared.py": user_path(file).read_text("utf-8-sig")} if is_file else {}


def _constant(space: Space, leaf: int, names: list[str]) -> str:
    """Python for an argument that is not in the schema."""
    for symbol in space.symbols:
        if factor := symbol.factors.get((leaf, None)):
            (k, d), own = next(item for item in symbol.factors.items() if item[0][1] is not None)
            at = (d or 0) - space.leaves[k].ndim  # a row-wise operator takes any rank
            return f"{names[k]}.shape[{at}]" + f" * {factor} // {own}" * (factor != own)
    return repr(space.leaves[leaf])


def _code(tree: object) -> str:
    if isinstance(tree, Mapping):
        return "{" + ", ".join(f"{key!r}: {_code(item)}" for key, item in tree.items()) + "}"
    return f"[{', '.join(map(_code, tree))}]" if isinstance(tree, list | tuple) else str(tree)
