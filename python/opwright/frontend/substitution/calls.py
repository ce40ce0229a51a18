"""Makes one traced call with an operator of ours, if that gives just what torch would."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing
from torch.fx.experimental.symbolic_shapes import has_free_unbacked_symbols

from opwright._torch import compat, fake, schema
from opwright.contract import Contract
from opwright.contract.aten import Name, Term
from opwright.contract.dtypes import HALVES
from opwright.contract.resolve import Binding, bind, broadcast, meets_requirements
from opwright.frontend.substitution.copy import copied
from opwright.frontend.substitution.rules import Candidate, RefusalError, Target
from opwright.registry import find, wiring_of


def _dtype_name(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def _value(term: Term, found: Mapping[str, Any]) -> Any:
    if isinstance(term, tuple):
        return [_value(item, found) for item in term]
    return found[term.text] if isinstance(term, Name) else term


def _runs_on(contract: Contract, tensor: torch.Tensor) -> bool:
    if tensor.device.type == "cuda":
        is_built = (find(contract.key).folder / "cuda.so").exists()
        return is_built and _dtype_name(tensor) in contract.cuda_dtypes
    return tensor.device.type == "cpu" and _dtype_name(tensor) in contract.cpu_dtypes


def _guard_shapes(contract: Contract, binding: Binding, tensors: Mapping[str, Any]) -> bool:
    """C has judged the example sizes. Comparing the symbols holds later calls to the same."""
    for name, tensor in {} if binding.layout else tensors.items():
        pattern = binding.signature.patterns[name]
        may_be_one = [contract.broadcast] * tensor.ndim + [dim.or_one for dim in pattern.dims]
        sizes = zip(tensor.shape[::-1], binding.shape(name)[::-1], may_be_one[::-1], strict=False)
        if not all((or_one and given == 1) or given == size for given, size, or_one in sizes):
            return False
    return meets_requirements(contract, binding, _dtype_name(tensors[contract.leading.name]))


class Call:
    """A call that the candidate's contract takes. Constructing it traces nothing."""

    def __init__(
        self, candidate: Candidate, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        contract, rule = candidate.contract, candidate.rule
        found = candidate.match(args, kwargs)
        self.contract = contract
        self.addend = _value(rule.addend, found)
        self.values = contract.with_defaults(
            {name: _value(term, found) for name, term in rule.arguments.items()}
        )
        for param in contract.attributes:
            value = self.values[param.name]
            if param.type == "int[]" and param.length and value is not None and len(value) == 1:
                self.values[param.name] = value * param.length  # as ATen reads it
        self.tensors = {
            p.name: self.values[p.name]
            for p in contract.inputs
            if self.values[p.name] is not None or not p.optional
        }
        self._check_tensors(self.tensors | ({rule.addend.text: self.addend} if rule.addend else {}))
        self.leading = self.tensors[contract.leading.name]
        self.shapes = self._check_contract()
        facts = self.values | {"dtype": _dtype_name(self.leading)}
        if rule.condition and not rule.condition.evaluate(facts):
            raise self._refusal(f"it requires {rule.condition.text}")
        if rule.addend:
            if (self.addend.dtype, self.addend.device) != (self.leading.dtype, self.leading.device):
                raise self._refusal("what is added has another dtype or device")
            self.shapes = [broadcast(self.shapes[0], self.addend.shape)]

    def _refusal(self, reason: str) -> RefusalError:
        return RefusalError(f"{self.contract.name}: {reason}")

    def _check_tensors(self, tensors: Mapping[str, Any]) -> None:
        for name, value in tensors.items():
            if not isinstance(value, torch.Tensor):
                raise self._refusal(f"{name} is {value!r}; supported: a tensor")
            is_plain = type(value) in (compat.FakeTensor, compat.FunctionalTensor)
            if not is_plain or value.layout != torch.strided or value.is_nested:
                raise self._refusal(f"{name} is not a plain, dense tensor")
            if has_free_unbacked_symbols(value):
                raise self._refusal(f"a size of {name} depends on data")

    def _check_contract(self) -> list[tuple[Any, ...]]:
        """Returns the shapes of the results."""
        contract = self.contract
        attributes = {p.name: self.values[p.name] for p in contract.attributes}
        symbols = (torch.SymInt, torch.SymFloat)
        for value in compat.tree_leaves(attributes):
            if isinstance(value, torch.Tensor) or (
                isinstance(value, symbols) and value.node.hint is None
            ):
                raise self._refusal("an argument depends on data")
        try:
            fake.validate(contract, list(self.values.values()))
        except (TypeError, ValueError) as error:
            raise RefusalError(str(error)) from None
        if not _runs_on(contract, self.leading):
            raise self._refusal(f"it has no kernel for {self.leading.device.type}")
        binding = bind(contract, {n: tuple(t.shape) for n, t in self.tensors.items()}, attributes)
        if not _guard_shapes(contract, binding, self.tensors):
            raise self._refusal("the shapes do not fit")
        return [binding.shape(result.name) for result in contract.results]

    def check_gradients(self) -> None:
        """Refuses unless our backward operator gives all that autograd may ask for."""
        if compat.is_transforming() or compat.is_forward_mode():
            raise self._refusal("torch.func and forward mode cannot transform it")
        wiring = wiring_of(self.contract)
        given = wiring.differentiated if wiring and _runs_on(wiring.backward, self.leading) else ()
        if self.contract.expands:
            given = (self.contract.leading.name,)
        for name, tensor in self.tensors.items():
            if torch.is_grad_enabled() and tensor.requires_grad and name not in given:
                raise self._refusal(f"there is no gradient for {name}")

    def check_results(self, expected: Sequence[torch.Tensor]) -> None:
        dtypes = [result.dtype_for(_dtype_name(self.leading)) for result in self.contract.results]
        if [(_dtype_name(e), tuple(e.shape), e.device) for e in expected] != [
            (dtype, shape, self.leading.device)
            for dtype, shape in zip(dtypes, self.shapes, strict=True)
        ]:
            raise self._refusal("torch's result has another dtype, shape or device")

    def trace(self, expected: Sequence[torch.Tensor], private: bool) -> Any:
        """With `private`, what autograd saves are copies, which the program cannot overwrite."""
        tensors, addend = dict(self.tensors), self.addend
        dtype = self.leading.dtype
        is_half = _dtype_name(self.leading) in HALVES
        if addend is not None and is_half and "float32" in self.contract.dtypes:
            # Two kernels would round twice, where torch rounds once.
            addend = copied(addend, torch.float32)
            tensors |= {n: copied(t, torch.float32) for n, t in tensors.items() if t.dtype == dtype}
        if private:
            tensors = {name: copied(tensor, tensor.dtype) for name, tensor in tensors.items()}
        args, kwargs = schema.for_dispatcher(self.contract, list((self.values | tensors).values()))
        with compat.disable_autocast():
            result = schema.packet(self.contract).default(*args, **kwargs)
            results = compat.tree_leaves(result if addend is None else result + addend)
        final = [
            copied(ours, like.dtype, like) if private or _differ(ours, like) else ours
            for ours, like in zip(results, expected, strict=True)
        ]
        return final[0] if len(final) == 1 else tuple(final)


def _differ(ours: torch.Tensor, like: torch.Tensor) -> bool:
    with disable_proxy_modes_tracing():  # the graph does not know the sizes of `like`
        return ours.dtype != like.dtype or ours.stride() != like.stride()


def torch_results(
    target: Target, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> list[torch.Tensor]:
    """Fake tensors with the dtypes, shapes and strides that torch gives. This traces nothing."""

    def twin(tensor: torch.Tensor) -> torch.Tensor:
        return torch.empty_strided(
            tensor.shape,
            tensor.stride(),
            dtype=tensor.dtype,
            device=tensor.device,
            requires_grad=tensor.requires_grad,
        )

    mode = compat.detect_fake_mode()
    assert mode
    with compat.disable_current_modes(), mode, torch.no_grad():
        args, kwargs = compat.tree_map_only(torch.Tensor, twin, (args, kwargs))
        try:
            return list(compat.tree_leaves(target(*args, **kwargs)))
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            raise RefusalError("torch refuses this call") from error
