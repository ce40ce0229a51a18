"""export_decoder: a language model as C that generates text."""

import contextlib
import itertools
import operator
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch.export import Dim

from opwright._torch import compat
from opwright.export import causal_model, exporter
from opwright.export.capture import Captured, capture
from opwright.export.dimensions import Dimensions
from opwright.export.errors import ExportError
from opwright.export.example import tolerance_of
from opwright.export.lower import lower
from opwright.export.trace import Traced, trace
from opwright.frontend.sizes import as_function
from opwright.loading.folder import MANIFEST
from opwright.progress import stage

# A prompt runs in chunks of so many tokens: enough to hide the reading of the weights.
_CHUNK = 256
_EXAMPLE_COUNT, _EXAMPLE_LENGTH = 16, 24
# torch traces two dynamic sizes apart only if they differ, and are at least 2.
_SHORTEST, _LONGEST = 3, 1 << 20

_MOST_ERROR = 0.25  # of logits with 8 bits of precision, relative to their norm


def _captured(step: causal_model.Step, tokens: torch.Tensor, max_length: int) -> Captured:
    count = min(_EXAMPLE_COUNT, len(tokens) - 1)
    chunk, sizes = min(_CHUNK, max_length), step.sizes(count, len(tokens))
    limits = (Dim.DYNAMIC(max=most) for most in step.sizes(chunk, max_length))
    captured = capture(step, (tokens[:count], *sizes), ({0: Dim.DYNAMIC(max=chunk)}, *limits))
    # torch takes a size for at least 2. _check_logits tries 1.
    ranges = captured.program.range_constraints
    ranges |= {s: compat.ValueRanges(1, r.upper) for s, r in ranges.items() if r.lower == 2}
    # A named Dim would forbid any condition that relates the two sizes.
    named = {0: Dim("count")}
    arguments = [replace(a, dims=named) if a.label == "tokens" else a for a in captured.arguments]
    return replace(captured, arguments=arguments)


def _conditions(
    step: causal_model.Step, traced: Traced, dimensions: Dimensions, max_length: int
) -> list[sympy.Basic]:
    """What the C checks of its sizes. Tracing must have assumed nothing that a text breaks."""
    symbols = [d.symbol for d in dimensions]
    if len(symbols) != 1 + len(step.sizes(1, 1)):
        raise ExportError("the model's Python works only for one length of text")
    counts, lengths = range(1, min(_CHUNK, max_length) + 1), range(1, max_length + 1)
    pairs = itertools.chain(
        itertools.product((1, 2, counts[-1]), lengths),
        itertools.product(counts, (*counts, max_length)),
    )
    points = [dict(zip(symbols, (c, *step.sizes(c, n)), strict=True)) for c, n in pairs if c <= n]
    bounds = [(d.symbol >= d.least) & (d.symbol <= d.most) for d in dimensions]
    for condition in dict.fromkeys([*bounds, *traced.conditions]):
        holds, used = as_function(condition)
        if not all(holds(*map(point.__getitem__, used)) for point in points):
            raise ExportError(
                f"the model's Python works only where {dimensions.text(condition)}, for `count` "
                "new tokens in a text of `length`"
            )
    count, length, *reach = symbols
    windows = [sympy.Eq(size, sympy.Min(length, count + step.window - 1)) for size in reach]
    return [count <= length, *windows, *traced.conditions]


def _check_logits(
    step: causal_model.Step, traced: Traced, tokens: torch.Tensor, wanted: torch.Tensor
) -> None:
    """The graph decodes the example in pieces, and must give what the model gave for the whole.

    That covers sizes of 1, which tracing assumed away, and whatever the hooks did not see.
    """
    values = {node: argument.value for node, argument in traced.arguments.items()}
    inputs = [node for node, argument in traced.arguments.items() if argument.kind == "input"]
    allowed = min(10 * tolerance_of(traced), _MOST_ERROR)
    ends = sorted({1, min(_EXAMPLE_COUNT, len(tokens) - 1), len(tokens) - 1, len(tokens)})
    for start, end in itertools.pairwise([0, *ends]):
        values.update(zip(inputs, (tokens[start:end], *step.sizes(end - start, end)), strict=True))
        *state, logits = traced.module(*values.values())
        values.update(zip(traced.changes, state, strict=True))
        error = (logits - wanted[end - 1]).norm()
        if not error <= allowed * wanted[end - 1].norm():
            raise ExportError(
                f"with a cache, the logits of token {end} differ from the model's own by "
                f"{error / wanted[end - 1].norm():.1%}. The model is not causal, or it does "
                "something that a decoder does not support."
            )


def export_decoder(
    model: Any,
    out_dir: str | os.PathLike[str],
    max_length: int | None = None,
    name: str = "model",
    *,
    files: Mapping[str, bytes] | None = None,
    progress: Callable[[str], object] | None = None,
) -> Path:
    """Writes a folder of C that continues a text with a KV cache, and returns its path.

    `opwright.load` runs it from Python, and its `src/generate.c` from the command line.

    Args:
      model: A causal language model of transformers. It is left as it was.
      out_dir: An earlier export in this folder is replaced, and no other file is.
      max_length: The most tokens in a text, with its prompt. By default 4096, or the model's own
        limit if that is lower.
      name: What the header, the library and the C functions are named after.
      files: More files for the folder, such as a tokenizer's, by their names.
      progress: It is told each stage as that begins. By default a terminal shows them.

    Raises:
      ExportError: It names what cannot be exported. Nothing was written.
    """
    folder = exporter.destination(out_dir, name)
    model = compat.uncompiled(model) if isinstance(model, torch.nn.Module) else model
    causal_model.check(model)
    if max_length is not None and not _SHORTEST <= operator.index(max_length) <= _LONGEST:
        raise ValueError(f"max_length is {max_length}; supported: {_SHORTEST} to {_LONGEST}")
    for file in files or ():
        if not re.fullmatch(r"\w[\w.-]*", file) or file == MANIFEST:
            raise ValueError(f"files has {file!r}; supported: plain names that no export has")
    max_length = int(causal_model.checked_length(model, max_length))

    shown: Any = contextlib.nullcontext(progress) if progress else stage("")
    with causal_model.evaluating(model), shown as begin:
        begin("Tracing the model")
        vocabulary = model.config.get_text_config().vocab_size
        shape, generator = [min(_EXAMPLE_LENGTH, max_length)], torch.Generator().manual_seed(0)
        tokens = torch.randint(vocabulary, shape, generator=generator)
        whole = {"attention_mask": torch.ones_like(tokens)[None], "return_dict": True}
        outputs = model(tokens[None], use_cache=True, **whole)
        if (found := outputs.logits.shape[1:]) != (len(tokens), vocabulary):
            raise ExportError(
                f"the logits of {len(tokens)} tokens have the shape {list(found)}; supported: a "
                f"row of vocab_size, {vocabulary}, for each"
            )
        step = causal_model.Step(model, outputs, max_length)
        with causal_model.hooked(model):
            captured = _captured(step, tokens, max_length)
            begin("Lowering its operators")
            dimensions = Dimensions(captured)
            traced = trace(captured, dimensions)
            segment = lower(traced, dimensions.problems, pack_weights=False)
            begin("Comparing with the model's own logits")
            conditions = _conditions(step, traced, dimensions, max_length)
            _check_logits(step, traced, tokens, outputs.logits[0].float())
            begin("Writing the C and the weights")
            ends = [token for token in causal_model.eos_tokens(model) if 0 <= token < vocabulary]
            decoder = exporter.Decoding(vocabulary, step.window, ends, files or {})
            exporter.write(folder, name, captured, dimensions, traced, segment, conditions, decoder)
    return folder
