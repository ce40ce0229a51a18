"""Gives one OpInfo entry its verdicts, by running it compiled and in eager."""

import functools
import traceback

import torch
from torch._dynamo.exc import TorchDynamoException
from torch.utils import _pytree as pytree

from opwright.backends.fallback import UnsupportedError
from tests.compile.opinfo_samples import samples, stated_tolerances

VERDICTS = ("right", "refused", "WRONG", "crashed")  # the last one that occurs is the entry's
ERROR_RATIO = 4
RULE = f"""
Dtypes, shapes and integers must be equal, in the results and in the inputs afterwards. Floats must
be within torch.testing's default tolerance, or one that the entry states. Failing that, the problem
may be ill-conditioned: then our worst distance from a float64 run must be at most {ERROR_RATIO}
times eager's. Random operators start from one seed. The values of `empty` and its kin are not compared.
"""
UNINITIALISED = ("empty", "new_empty")


def _tensors(tree):
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


def _gradients(result, call):
    inputs = [x for x in _tensors(call) if x.requires_grad]
    outputs = [y for y in _tensors(result) if y.requires_grad]
    if not inputs or not outputs:
        return []
    generator = torch.Generator().manual_seed(0)
    # Eighths are exact in every dtype, so the float64 run gets the same ones.
    seeds = [(torch.randint(-8, 9, y.shape, generator=generator) / 8).to(y.dtype) for y in outputs]
    found = torch.autograd.grad(outputs, inputs, seeds, allow_unused=True, retain_graph=True)
    return [torch.zeros_like(x) if g is None else g for x, g in zip(inputs, found, strict=True)]


def _observe(function, batch, widen=False):
    """For each sample: its results, its gradients and its inputs afterwards."""
    calls = [sample.copy(widen) for sample in batch]
    torch.manual_seed(0)
    return [
        pytree.tree_leaves((result, _gradients(result, call), _tensors(call)))
        for result, call in zip(function(calls), calls, strict=True)
    ]


def _mismatch(ours, eager, **tolerance):
    try:
        torch.testing.assert_close(ours, eager, equal_nan=True, **tolerance)
    except (AssertionError, TypeError) as error:
        return " ".join(str(error).split())
    return None


def _is_as_accurate(ours, eager, exact):
    finite = eager.isfinite() & exact.isfinite()
    if _mismatch(ours[~finite], eager[~finite]) or not finite.any():
        return False
    our_error, eager_error = ((x.double() - exact)[finite].abs().max() for x in (ours, eager))
    return bool(our_error <= ERROR_RATIO * eager_error)


def difference(info, ours, eager, exact):
    """None, or how one value differs. `exact` gives it from a float64 run."""
    if not isinstance(eager, torch.Tensor) or not isinstance(ours, torch.Tensor):
        if type(ours) is not type(eager):
            return f"{type(ours)}, not {type(eager)}"
        return None if ours is eager or ours == eager else _mismatch(ours, eager)
    found, wanted = ((x.dtype, x.shape, x.requires_grad) for x in (ours, eager))
    if found != wanted:
        return f"{found}, not {wanted}"
    message = None if info.name.startswith(UNINITIALISED) else _mismatch(ours, eager)
    if message is None or not eager.is_floating_point():
        return message
    if any(not _mismatch(ours, eager, **t) for t in stated_tolerances(info, eager.dtype)):
        return None
    wide = exact()
    return None if wide is not None and _is_as_accurate(ours, eager, wide.double()) else message


def _function(info):
    op = info.get_op()
    return lambda calls: [op(*args, **kwargs) for args, kwargs in calls]


def _compare(info, batch, settings, **how):
    function = _function(info)
    torch._dynamo.reset_code(function.__code__)
    compiled = torch.compile(function, fullgraph=True, dynamic=settings.dynamic, **how)
    found, wanted = _observe(compiled, batch), _observe(function, batch)

    @functools.cache
    def wide():
        try:
            return _observe(function, batch, widen=True)
        except (RuntimeError, TypeError):
            return None

    def first_difference(s):
        if len(found[s]) != len(wanted[s]):
            return f"{len(found[s])} values, not {len(wanted[s])}"
        for k, pair in enumerate(zip(found[s], wanted[s], strict=True)):
            if message := difference(info, *pair, lambda k=k: wide() and wide()[s][k]):
                return f"value {k}: {message}"
        return None

    return [first_difference(s) for s in range(len(batch))]


def _torch_alone(info, batch, settings):
    """Whether tracing gives eager's results with torch's own kernels; None if it fails."""
    try:
        return not any(_compare(info, batch, settings, backend="aot_eager"))
    except Exception:
        return None


def _failure(info, batch, settings, error):
    inner = getattr(error, "inner_exception", error)
    if isinstance(inner, UnsupportedError):
        return "refused", "; ".join(line.strip() for line in str(inner).splitlines()[1:-1])
    is_dynamos = inner is error and isinstance(error, TorchDynamoException)
    if is_dynamos or _torch_alone(info, batch, settings) is None:
        return "refused", f"torch cannot trace it ({str(inner).strip().splitlines()[0][:100]})"
    frames = traceback.extract_tb(inner.__traceback__)[-3:]
    where = " < ".join(f"{f.filename.rpartition('/')[2]}:{f.lineno}" for f in reversed(frames))
    return "crashed", f"{batch[0]}: {type(inner).__name__}: {str(inner)[:400]} at {where}"


def _judge(info, batch, settings):
    """Yields (sample, verdict, reason). One compilation takes all the samples, if it can."""
    try:
        found = _compare(info, batch, settings, backend="opwright", options={"fallback": False})
    except Exception as error:
        if len(batch) == 1:
            yield batch[0], *_failure(info, batch, settings, error)
        else:
            yield from _judge_apart(info, batch, settings)
        return
    note = ""
    if any(found) and not _torch_alone(info, batch, settings):
        note = " [aot_eager differs too]"
    for sample, message in zip(batch, found, strict=True):
        yield (sample, "WRONG", f"{sample}: {message}{note}") if message else (sample, "right", "")


def _judge_apart(info, batch, settings):
    dtypes = dict.fromkeys(sample.dtype for sample in batch)
    if len(dtypes) > 1:
        for dtype in dtypes:
            yield from _judge(info, [s for s in batch if s.dtype == dtype], settings)
        return
    # Once the first and the last are refused, the entry most likely is as a whole.
    ends = [*_judge(info, batch[:1], settings), *_judge(info, batch[-1:], settings)]
    yield from ends
    if batch[1:-1] and any(verdict == "right" for _, verdict, _ in ends):
        yield from _judge(info, batch[1:-1], settings)


def _runs_in_eager(info, sample):
    try:
        _observe(_function(info), [sample])
    except Exception:
        return False
    return True


def check(info, counts, settings):
    """{dtype: (verdict, samples judged, reason)}, given how many samples each dtype gets."""
    batch = [s for dtype, count in counts.items() for s in samples(info, dtype, count, settings)]
    batch = [sample for sample in batch if _runs_in_eager(info, sample)]
    judged = list(_judge(info, batch, settings)) if batch else []
    torch._dynamo.reset()
    results = {}
    for dtype in counts:
        own = [(verdict, reason) for sample, verdict, reason in judged if sample.dtype == dtype]
        nothing = ("refused", "eager runs none of its samples")
        verdict, reason = max(own, key=lambda pair: VERDICTS.index(pair[0]), default=nothing)
        results[dtype] = verdict, len(own), reason
    return results
