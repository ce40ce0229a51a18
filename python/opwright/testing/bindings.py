"""Checks of one operator's Python and torch bindings. Each raises if it fails."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from opwright._torch import hooks, schema
from opwright._torch.compat import version_of
from opwright.contract.dtypes import DTYPES, FLOAT8
from opwright.registry import Entry, wiring_of
from opwright.testing.builder import CaseBuilder
from opwright.testing.case import Case, as_tuple
from opwright.testing.compare import Expectation
from opwright.testing.convert import from_torch, to_torch
from opwright.testing.numerics import FLOAT_FORMATS
from opwright.testing.oracle import Oracle
from opwright.testing.recipe import base_recipe

_OPCHECKS = (
    "test_schema",
    "test_autograd_registration",
    "test_faketensor",
    "test_aot_dispatch_dynamic",
)


class Subject:
    """An operator, with ordinary calls of it."""

    def __init__(self, entry: Entry, device: str = "cpu") -> None:
        self.contract, self.device = entry.contract, device
        self.oracle = Oracle(entry.contract, entry.folder)
        self.function, self.overload = entry.function, schema.packet(entry.contract).default
        self.writing_function: Any = getattr(entry.binding, self.contract.writing_name or "", None)
        self.dtypes = self.contract.dtypes if device == "cpu" else self.contract.cuda_dtypes
        self.floating = [
            name for name in FLOAT_FORMATS if name in set(self.dtypes) - {*FLOAT8}
        ]  # widest first

    def case(self, dtype: str | None = None, length: int = 12, **changes: Any) -> Case:
        recipe = replace(base_recipe(self.contract, dtype or self.dtypes[0], length), **changes)
        return CaseBuilder(self.contract, self.oracle).build(recipe)

    def arguments(self, case: Case) -> dict[str, Any]:
        tensors = {
            name: to_torch(t.values, t.dtype).to(self.device) for name, t in case.tensors.items()
        }
        return {**case.arguments, **tensors}

    def expect_right(self, case: Case, results: Any) -> None:
        outputs = [from_torch(torch.as_tensor(result)) for result in as_tuple(results)]
        verdict = Expectation(self.oracle, case.plain_arguments(), case.dtype).judge(outputs)
        if verdict.problem:
            raise AssertionError(f"case {case.id}: {verdict.problem}")

    def differentiable(self, arguments: dict[str, Any]) -> list[str]:
        """The inputs that the backward operator has a gradient for."""
        wiring = wiring_of(self.contract)
        given = [name for name in arguments if torch.is_tensor(arguments[name])]
        names = [name for name in wiring.differentiated if name in given] if wiring else []
        names += [self.contract.inputs[0].name] * self.contract.expands
        return [name for name in names if arguments[name].is_floating_point()]


def check_eager(subject: Subject) -> None:
    """Every dtype, on torch tensors and NumPy arrays, directly and through the dispatcher."""
    for dtype in subject.dtypes:
        case = subject.case(dtype)
        arguments = subject.arguments(case)
        subject.expect_right(case, subject.function(**arguments))
        subject.expect_right(case, subject.overload(**arguments))
        held = {t.dtype for t in (*case.tensors.values(), *case.outputs)}
        if all(DTYPES[name].in_numpy for name in held) and subject.device == "cpu":
            results = subject.function(
                **{k: v.numpy() if torch.is_tensor(v) else v for k, v in arguments.items()}
            )
            assert all(type(result) is np.ndarray for result in as_tuple(results))
            subject.expect_right(case, results)


def check_out(subject: Subject) -> None:
    if subject.contract.counted:
        return
    case = subject.case()
    arguments = subject.arguments(case)
    out = tuple(torch.zeros_like(result) for result in as_tuple(subject.function(**arguments)))
    versions = [version_of(tensor) for tensor in out]
    returned = subject.function(**arguments, out=out if len(out) > 1 else out[0])
    assert all(a is b for a, b in zip(as_tuple(returned), out, strict=True))
    assert all(version_of(tensor) > before for tensor, before in zip(out, versions, strict=True))
    subject.expect_right(case, out)


def _expect_written(subject: Subject, function: Callable[..., Any]) -> None:
    contract, case = subject.contract, subject.case()
    arguments = subject.arguments(case)
    before = {name: (version_of(arguments[name]), arguments[name].clone()) for name in case.tensors}
    given = function(**arguments)
    returned = list(as_tuple(() if given is None else given))
    results = []
    for result, name in zip(contract.results, contract.destinations, strict=True):
        results.append(returned.pop(0) if result.is_returned else arguments[str(name)])
        assert name is None or results[-1] is arguments[name]
    assert not returned
    subject.expect_right(case, tuple(results))
    for name, (version, values) in before.items():
        if name in contract.destinations:
            assert version_of(arguments[name]) > version, f"the version of {name} did not rise"
        else:
            assert np.array_equal(from_torch(arguments[name]), from_torch(values), equal_nan=True)


def check_writes(subject: Subject) -> None:
    """The writing form, directly, through the dispatcher and under torch.compile."""
    if function := subject.writing_function:
        _expect_written(subject, function)
        _expect_written(subject, schema.packet(subject.contract, writes=True).default)
        _expect_written(subject, torch.compile(function, fullgraph=True, backend="aot_eager"))


def check_seeds(subject: Subject) -> None:
    """Without a seed, torch's generator decides, in the same way under torch.compile."""
    if not (seed := subject.contract.seed) or not seed.has_default:
        return
    case = subject.case()
    arguments = subject.arguments(case) | {seed.name: None}
    compiled = torch.compile(subject.function, fullgraph=True, backend="aot_eager")
    for function in (subject.function, subject.overload, compiled):
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            drawn = [hooks.draw_seed(None) for _ in range(2)]
            torch.manual_seed(0)
            for number in drawn:
                own = replace(case, arguments={**case.arguments, seed.name: number})
                subject.expect_right(own, function(**arguments))


def check_opcheck(subject: Subject) -> None:
    arguments = subject.arguments(subject.case(next(iter(subject.floating), None)))
    for name in set(map(subject.contract.model_of, subject.contract.results)) - {None}:
        if torch.is_tensor(model := arguments[str(name)]) and model.ndim > 1:
            arguments[str(name)] = model.mT.contiguous().mT  # the fake kernel must follow it too
    for name in subject.differentiable(arguments):
        arguments[name].requires_grad_()
    positional = tuple(arguments.pop(p.name) for p in subject.contract.params if not p.keyword_only)
    # torch's check of a schema cannot compare float8.
    held = {t.dtype for t in subject.case(next(iter(subject.floating), None)).tensors.values()}
    checks = [check for check in _OPCHECKS if check != "test_schema" or held.isdisjoint(FLOAT8)]
    torch.library.opcheck(subject.overload, positional, arguments, test_utils=checks)


def check_compile(subject: Subject) -> None:
    """With no graph break, and with the sizes symbolic."""
    function = subject.function
    compiled = torch.compile(
        lambda arguments: function(**arguments), fullgraph=True, dynamic=True, backend="aot_eager"
    )
    for length in (12, 21):
        case = subject.case(length=length)
        subject.expect_right(case, compiled(subject.arguments(case)))


def check_autocast(subject: Subject) -> None:
    """With inputs of mixed dtypes, it gives what it gives on the dtype that its contract names."""
    contract = subject.contract
    if not {"float32", "bfloat16"} <= set(subject.dtypes):
        return
    mixed = subject.arguments(subject.case("bfloat16"))
    floating = [k for k, v in mixed.items() if torch.is_tensor(v) and v.dtype == torch.bfloat16]
    mixed[floating[0]] = mixed[floating[0]].float()
    dtype = torch.bfloat16 if contract.autocast == "lower" else torch.float32
    wanted = subject.function(**mixed | {name: mixed[name].to(dtype) for name in floating})
    with torch.autocast(subject.device, torch.bfloat16):
        torch.testing.assert_close(subject.function(**mixed), wanted, equal_nan=True)


def _slope(
    subject: Subject, case: Case, name: str, direction: np.ndarray, weights: list[np.ndarray]
) -> float | None:
    """The reference's derivative along `direction`, by central differences in float64.

    None at a kink, such as a tie, where it has none.
    """
    step, arguments = 1e-6, case.plain_arguments()
    # A reference may round a step to the dtype, which would lose so small a difference.
    unrounded = "float64" if "float64" in subject.contract.dtypes else case.dtype

    def loss(sign: int) -> float:
        results = subject.oracle.exact(
            arguments | {name: arguments[name] + sign * step * direction}, unrounded
        )
        return float(
            sum(np.sum(result * weight) for result, weight in zip(results, weights, strict=True))
        )

    before, here, after = loss(-1), loss(0), loss(1)
    is_smooth = not abs(after - 2 * here + before) > 1e-3 * (abs(after - before) + step)
    return (after - before) / (2 * step) if is_smooth else None


def check_gradients(subject: Subject) -> None:
    """They are the slopes of the reference; or, without a backward operator, an error."""
    rng, unchecked = np.random.default_rng(0), None
    for dtype in subject.floating:
        for variant, style in enumerate(("dense", "broadcast", "dense")):
            case = subject.case(dtype, 7 + 13 * variant, style=style, variant=variant)
            arguments = subject.arguments(case)
            names = subject.differentiable(arguments) or [subject.contract.leading.name]
            unchecked = set(names) if unchecked is None else unchecked
            inputs = [arguments[name].requires_grad_() for name in names]
            results = as_tuple(subject.function(**arguments))
            if not (reals := [k for k, result in enumerate(results) if result.requires_grad]):
                return
            weights = [
                torch.from_numpy(np.asarray(rng.standard_normal(tuple(r.shape))))
                .mul(k in reals)
                .to(r)
                for k, r in enumerate(results)
            ]
            try:
                grads = torch.autograd.grad(
                    [results[k] for k in reals], inputs, [weights[k] for k in reals]
                )
            except NotImplementedError:
                if subject.contract.has_gradient:
                    raise
                return
            assert subject.contract.has_gradient, (
                "a gradient came back, though the contract names no backward operator"
            )
            for name, grad in zip(names, grads, strict=True):
                direction = rng.standard_normal(tuple(grad.shape))
                terms = from_torch(grad) * direction
                wanted = _slope(subject, case, name, direction, list(map(from_torch, weights)))
                if wanted is None:
                    continue
                unchecked.discard(name)
                # A few roundings of each term; the differences themselves are good to about 1e-8.
                allowed = (8 * 2.0 ** -FLOAT_FORMATS[dtype][0] + 1e-7) * (np.abs(terms).sum() + 1)
                assert abs(terms.sum() - wanted) <= allowed, (
                    f"case {case.id}: along a random direction the gradient of {name} gives "
                    f"{terms.sum():.9g}, "
                    f"and the reference's slope is {wanted:.9g}"
                )
    assert not unchecked, f"the reference has a kink in every case, for {min(unchecked)}"


def check_cuda_graph(subject: Subject) -> None:
    """A call goes to torch's current stream: captured once, it then follows refilled inputs."""
    if subject.contract.counted:  # Python waits for the count
        return
    arguments = subject.arguments(subject.case())
    tensors = [value for value in arguments.values() if torch.is_tensor(value)]
    wanted = as_tuple(subject.function(**arguments))
    values = [tensor.clone() for tensor in tensors]
    for tensor in tensors:
        tensor.zero_()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = as_tuple(subject.function(**arguments))
    for tensor, value in zip(tensors, values, strict=True):
        tensor.copy_(value)
    graph.replay()
    torch.testing.assert_close(results, wanted, equal_nan=True)


CHECKS: dict[str, Callable[[Subject], None]] = {
    "eager": check_eager,
    "out": check_out,
    "writes": check_writes,
    "seeds": check_seeds,
    "opcheck": check_opcheck,
    "compile": check_compile,
    "autocast": check_autocast,
    "gradients": check_gradients,
}
