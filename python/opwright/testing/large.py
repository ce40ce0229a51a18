"""The cases that are too costly for every edit: the benchmark's shapes, and long dimensions."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from opwright.contract import Contract
from opwright.contract.shapes import Signature
from opwright.testing import sizes
from opwright.testing.builder import CaseBuilder
from opwright.testing.case import Case
from opwright.testing.drafting import checked, generator
from opwright.testing.recipe import Recipe, image_formats
from opwright.testing.sizes import BATCH, Call

LONG = 65_537  # past a 16-bit index, and past CUDA's limit on a grid's y and z
_EVERY_DIMENSION = (3, 48, *(2**k for k in range(15)), LONG)
_LAUNCHED = 32 * 65_536 + 1  # past that limit even if a block takes 32
# Head, hidden, feed-forward and vocabulary sizes of ResNet, BERT, GPT-2, Llama, Qwen and Gemma.
_MODEL_WIDTHS = (
    *(80, 96, 192, 320, 384, 576, 640, 768, 896, 960, 1000, 1152, 1280, 1536, 1600, 2304, 2560),
    *(3072, 3584, 5120, 5632, 6144, 7168, 11008, 12288, 13824, 14336, 18944, 28672, 32000, 50257),
    *(128_256, 151_936),
)
_IMAGE_SIDES = (224, 299, 384, 480, 640, 720, 1080, 1280, 1920, 2160, 3840)
_EXACTLY = "/exactly"
# Work is counted in elements, of which an arithmetic operation is an eighth.
_ROOMY = 1 << 19  # while a case is within it, its other dimensions stay above 1
_MOST_WORK = 1 << 26  # of a case that is not the benchmark's
# A slice emulates this much of the benchmark's cases, in all.
_EMULATED_BENCH = 1 << 24
# With more dimensions than this, a slice has only LONG above the first length, and emulates
# nothing above the second.
_FEW_DIMENSIONS, _THINNED, _THINNED_EMULATED = 4, 4096, 512


@dataclass(frozen=True)
class Trial:
    """A case that is not yet built, since all of them would not fit in memory."""

    name: str
    call: Call  # as it is planned. `arguments` in reference.py may change all but the length.
    work: int
    build: Callable[[], Case]
    dimension: str = ""  # that under test; none in a benchmark's case
    is_emulated: bool = True  # if not, the emulator only checks its launches
    is_computed: bool = True  # on any build


def _work(contract: Contract, call: Call) -> int:
    elements, flops = sizes.cost(contract, call)
    return elements + flops // 8


def benchmarks(builder: CaseBuilder, whole: bool) -> list[Trial]:
    """A slice has each case in its first dtype, and emulates the cheapest."""
    trials = []
    for k, case in enumerate(builder.contract.bench):
        for dtype in case.dtypes if whole else case.dtypes[:1]:
            name = f"{dtype}/bench/{k}"
            given = {**dict.fromkeys(p.name for p in builder.contract.inputs), **case.attributes}
            values = builder.contract.with_defaults(given)
            call = Call(
                dtype, case.shapes, {p.name: values[p.name] for p in builder.contract.attributes}
            )
            build = partial(builder.exactly, name, call, case.orders)
            trials.append(Trial(name, call, _work(builder.contract, call), build))
    trials.sort(key=lambda trial: trial.work)
    totals = itertools.accumulate(trial.work for trial in trials)
    return [
        replace(trial, is_emulated=whole or total <= _EMULATED_BENCH)
        for trial, total in zip(trials, totals, strict=True)
    ]


def _lengths(contract: Contract, signature: Signature, dimension: str, whole: bool) -> list[int]:
    lengths = set(_EVERY_DIMENSION)
    if dimension in sizes.widths(contract, signature):
        lengths.update(_IMAGE_SIDES if contract.kind == "image" else _MODEL_WIDTHS)
        lengths = {length for length in lengths if whole or length <= LONG}
    for case in contract.bench:
        measured = sizes.measure(contract, Call(case.dtypes[0], case.shapes, case.attributes))
        lengths.add(measured.get(dimension, LONG))
    return sorted(lengths)


def _built(builder: CaseBuilder, recipe: Recipe, planned: Call) -> Case:
    """As any case is, unless `arguments` in reference.py changes the length or adds much work."""
    contract, case = builder.contract, builder.build(recipe)
    if not case.refusal:
        lengths = {sizes.measure(contract, call).get(recipe.focus) for call in (case.call, planned)}
        if len(lengths) == 1 and _work(contract, case.call) <= 4 * max(
            _work(contract, planned), _ROOMY
        ):
            return case
    return builder.exactly(recipe.id + _EXACTLY, planned)


def _trial(builder: CaseBuilder, recipe: Recipe) -> Trial | None:
    """With the other dimensions as large as is cheap. None if the contract allows no such call."""
    contract = builder.contract
    for others in (3, 2, 1):
        recipe = replace(recipe, batch=(min(others, 2),), others=others)
        drafts = (
            builder.drafter.draft(generator(seed), recipe, seed, {})
            for seed in (f"{recipe.id} {attempt}" for attempt in range(8))
        )
        for call in (each for each in drafts if checked(contract, each)):
            if (work := _work(contract, call)) <= (_ROOMY if others > 1 else _MOST_WORK):
                build = partial(_built, builder, recipe, call)
                return Trial(recipe.id, call, work, build, recipe.focus)
            if others > 1:
                break
    return None


def _ladder(builder: CaseBuilder, which: int, dimension: str, whole: bool) -> Iterator[Trial]:
    """One dimension at each length, the shortest first. A slice takes the dtypes in turn."""
    contract = builder.contract
    signature, dtypes = contract.signatures[which], contract.dtypes
    formats = image_formats(contract)
    if dimension == BATCH and contract.kind == "image":
        formats = [(layout, channels) for layout, channels in formats if "N" in layout]
    # Dense rows of an elementwise operator would be taken as one.
    style = "padded" if dimension == BATCH and contract.kind == "elementwise" else "dense"
    is_width, reached = dimension in sizes.widths(contract, signature), set()
    is_thinned = not whole and len(sizes.dimensions(contract, signature)) > _FEW_DIMENSIONS
    for k, length in enumerate(_lengths(contract, signature, dimension, whole)):
        if is_thinned and _THINNED < length < LONG:
            continue
        layout, channels = formats[5 * k % len(formats)]
        in_turn = dtypes[0 if length == LONG else k % len(dtypes)]
        for dtype in (
            dtypes if whole else dict.fromkeys([in_turn, *dtypes[: is_width and not is_thinned]])
        ):
            recipe = Recipe(
                dtype, length, (), 1, style, "normal", layout, channels, which, dimension
            )
            # Many contracts end at 65,536.
            for tried in [length, length - 1] if length == LONG else [length]:
                trial = _trial(builder, replace(recipe, length=tried))
                solved = sizes.measure(contract, trial.call).get(dimension, 0) if trial else 0
                if solved >= length - 1:
                    break
            if trial and (dtype, solved) not in reached:  # the solver may take many lengths to one
                reached.add((dtype, solved))
                yield replace(trial, is_emulated=not is_thinned or length <= _THINNED_EMULATED)
    if contract.cuda_dtypes:
        recipe = replace(recipe, dtype=contract.cuda_dtypes[0], length=_LAUNCHED)
        if trial := _trial(builder, recipe):
            yield replace(trial, is_emulated=False, is_computed=False)


def trials(builder: CaseBuilder, whole: bool) -> Iterator[Trial]:
    """Unless `whole`, a slice of them, in which each dimension has one signature."""
    contract, done = builder.contract, set()
    for which, signature in enumerate(contract.signatures):
        for dimension in sizes.dimensions(contract, signature):
            if whole or dimension not in done:
                done.add(dimension)
                yield from _ladder(builder, which, dimension, whole)
    yield from benchmarks(builder, whole)


def find(builder: CaseBuilder, name: str) -> Trial:
    """By a case's id, which may be that of a smaller case that a failure led to."""
    try:
        case = builder.build(Recipe.from_id(name))
    except (ValueError, LookupError):
        wanted = name.removesuffix(_EXACTLY)
        if trial := next((each for each in trials(builder, True) if each.name == wanted), None):
            return trial
        raise ValueError(f"{builder.contract.name} has no case {name!r}") from None
    return Trial(name, case.call, case.size, lambda: case)
