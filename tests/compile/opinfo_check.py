"""Gives one OpInfo entry its verdicts, by running it compiled and in eager."""

import functools
import traceback
from dataclasses import replace

import torch
from torch._dynamo.exc import TorchDynamoException
from torch.autograd import profiler_legacy
from torch.testing._internal.common_utils import set_default_dtype
from torch.utils import _pytree as pytree

from opwright.frontend import nodes
from opwright.frontend.fallback import UnsupportedError
from tests.compile.opinfo_compare import BY_FLOAT64, difference
from tests.compile.opinfo_samples import ERRORS, operator, samples, tensors

VERDICTS = ("right", "refused", "WRONG", "crashed")  # the last one that occurs is the entry's
_OURS = {"backend": "opwright", "options": {"fallback": False}}
_TORCHS = {"backend": "aot_eager"}  # the same tracing, with torch's own kernels
# With views and draws, all that torch may run for a compiled call. None computes an element.
_BOOKKEEPING = (
    *("empty", "item", "_local_scalar_dense", "scalar_tensor", "_assert_scalar", "sym_"),
    "_has_same_storage_numel",
)


def _backward(results):
    outputs = [y for y in tensors(results) if y.requires_grad]
    generator = torch.Generator().manual_seed(0)
    # Eighths are exact in every dtype, so the float64 run gets the same ones.
    seeds = [(torch.randint(-8, 9, y.shape, generator=generator) / 8).to(y.dtype) for y in outputs]
    torch.autograd.backward(outputs, seeds)


def _gradients(call):
    inputs = (x for x in tensors(call) if x.requires_grad)
    return [torch.zeros_like(x) if x.grad is None else x.grad for x in inputs]


def _observe(function, batch, widen=False):
    """For each sample: its results, its gradients and its inputs afterwards."""
    calls = [sample.copy(widen) for sample in batch]
    torch.default_generator.manual_seed(0)
    results = function(calls)
    _backward(results)
    return [
        pytree.tree_leaves((result, _gradients(call), tensors(call)))
        for result, call in zip(results, calls, strict=True)
    ]


def _computes(name):
    packet = getattr(torch.ops.aten, name)
    overloads = [getattr(packet, overload) for overload in packet.overloads()]
    is_free = any(nodes.is_view(op) or nodes.is_draw(op) for op in overloads)
    return not is_free and not name.startswith(_BOOKKEEPING)


def _computed_by_torch(compiled, batch):
    """The operators that torch's profiler sees computing, in a call that compiles nothing."""
    calls = [sample.copy() for sample in batch]
    with profiler_legacy.profile() as profile:
        compiled(calls)
    names = {
        event.name.removeprefix("aten::")
        for event in profile.function_events
        if event.name.startswith("aten::")
        and not (event.cpu_parent and event.cpu_parent.name.startswith("aten::"))
    }
    return sorted(filter(_computes, names))


class _Trial:
    def __init__(self, info, settings):
        self.info, self.settings = info, settings

    def function(self, batch):
        op, views = operator(self.info, self.settings), [sample.is_view for sample in batch]

        def all_calls(calls):
            results = [op(*args, **kwargs) for args, kwargs in calls]
            # torch makes a view that is returned. Only one that is read gets lowered.
            return [
                (y, [part.clone() for part in (y if isinstance(y, list | tuple) else [y])])
                if is_view
                else y
                for y, is_view in zip(results, views)  # noqa: B905
            ]

        return all_calls

    def compiled(self, batch, how):
        function = self.function(batch)
        torch._dynamo.reset_code(function.__code__)
        return torch.compile(function, fullgraph=True, dynamic=self.settings.dynamic, **how)

    def in_eager(self, sample):
        """The sample with `is_view` set, or None if eager raises."""
        try:
            call = sample.copy()
            (result,) = self.function([sample])([call])
            _backward(result)
        except Exception:
            return None
        bases = {id(y._base) for y in tensors(result) if y.layout == torch.strided}
        return replace(sample, is_view=any(id(x) in bases for x in tensors(call)))

    def differences(self, compiled, batch):
        """For each sample: None, BY_FLOAT64, or how it differs from eager."""
        function = self.function(batch)
        found, wanted = _observe(compiled, batch), _observe(function, batch)

        @functools.cache
        def wide():
            # The transform of integers has the default dtype.
            dtype = torch.float64 if self.info.name.startswith("fft.") else torch.float32
            try:
                with set_default_dtype(dtype):
                    return _observe(function, batch, widen=True)
            except (RuntimeError, TypeError):
                return None

        def worst(s):
            if len(found[s]) != len(wanted[s]):
                return f"{len(found[s])} values, not {len(wanted[s])}"
            note = None
            for k, pair in enumerate(zip(found[s], wanted[s], strict=True)):
                message = difference(self.info, *pair, lambda k=k: wide() and wide()[s][k])
                if message not in (None, BY_FLOAT64):
                    return f"value {k}: {message}"
                note = note or message
            return note

        return [worst(s) for s in range(len(batch))]

    def with_extremes(self, compiled, batch):
        """For each sample: None, or how it differs from eager in some round."""
        found = [None] * len(batch)
        for turn in range(self.settings.extremes):
            seed = f"{self.settings.seed} {turn}"
            changed = [sample.with_extremes(self.info.name, seed) for sample in batch]
            runs = [b if self.in_eager(b) else a for a, b in zip(batch, changed, strict=True)]
            for s, message in enumerate(self.differences(compiled, runs)):
                if message not in (None, BY_FLOAT64):
                    found[s] = f"with extremes in round {turn}, {message}"
        return found

    def runs(self, batch, how):
        try:
            _observe(self.compiled(batch, how), batch)
        except Exception:
            return False
        return True

    def failure(self, sample, error):
        inner = getattr(error, "inner_exception", error)
        if isinstance(inner, UnsupportedError):
            return "refused", "; ".join(line.strip() for line in str(inner).splitlines()[1:-1])
        is_dynamos = inner is error and isinstance(error, TorchDynamoException)
        if is_dynamos or not self.runs([sample], _TORCHS):
            first = str(inner).strip().partition("\n")[0]
            return "refused", f"torch cannot trace it ({first[:100]})"
        frames = traceback.extract_tb(inner.__traceback__)[-3:]
        where = " < ".join(f"{f.filename.rpartition('/')[2]}:{f.lineno}" for f in reversed(frames))
        return "crashed", f"{sample}: {type(inner).__name__}: {str(inner)[:400]} at {where}"

    def judge(self, batch):
        """Yields (sample, verdict, reason). One compilation takes all the samples, if it can."""
        try:
            compiled = self.compiled(batch, _OURS)
            found = self.differences(compiled, batch)
            escaped = [] if self.settings.backward else _computed_by_torch(compiled, batch)
            extreme = self.with_extremes(compiled, batch)
        except Exception as error:
            if len(batch) == 1:
                yield batch[0], *self.failure(batch[0], error)
            else:
                yield from self.judge_apart(batch)
            return
        for sample, *messages in zip(batch, found, extreme, strict=True):
            if wrong := [m for m in messages if m not in (None, BY_FLOAT64)]:
                yield sample, "WRONG", f"{sample}: {wrong[0]}"
            elif escaped:
                yield sample, "WRONG", f"torch computed {', '.join(escaped)}"
            else:
                yield sample, "right", messages[0] or ""

    def judge_apart(self, batch):
        dtypes = dict.fromkeys(sample.dtype for sample in batch)
        if len(dtypes) > 1:
            for dtype in dtypes:
                yield from self.judge([sample for sample in batch if sample.dtype == dtype])
            return
        # Once the first and the last are refused, the entry most likely is as a whole.
        ends = [*self.judge(batch[:1]), *self.judge(batch[-1:])]
        yield from ends
        if batch[1:-1] and any(verdict == "right" for _, verdict, _ in ends):
            yield from self.judge(batch[1:-1])

    def judge_error(self, sample):
        """Nothing is yielded if the check is lost before any backend sees the graph."""
        if not self.runs([sample], _OURS):
            yield sample, "right", ""
        elif not self.runs([sample], _TORCHS):
            yield sample, "WRONG", f"{sample}: it raises no error"


def check(info, dtypes, settings):
    """{dtype: (verdict, samples judged, reason)}"""
    trial, batch, judged = _Trial(info, settings), [], []
    for sample in (s for dtype in dtypes for s in samples(info, dtype, settings)):
        known = trial.in_eager(sample)
        if sample.dtype == ERRORS:
            judged += [] if known else trial.judge_error(sample)
        elif known:
            batch.append(known)
    judged += trial.judge(batch) if batch else []
    torch._dynamo.reset()
    results = {}
    for dtype in dtypes:
        own = [(verdict, reason) for sample, verdict, reason in judged if sample.dtype == dtype]
        nothing = ("refused", "it has no sample to compare")
        verdict, reason = max(own, key=lambda p: (VERDICTS.index(p[0]), p[1]), default=nothing)
        results[dtype] = verdict, len(own), reason
    return results
