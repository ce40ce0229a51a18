"""A contract's benchmark cases: its `bench` and `bench_memory`."""

from collections.abc import Mapping
from typing import Any

from opwright.contract.errors import FieldError, choose_from
from opwright.contract.fields import Fields, expect, subset
from opwright.contract.model import BenchCase, Contract
from opwright.contract.resolve import bind, complete_shapes, meets_requirements
from opwright.contract.schema import Param

_ByTensor = dict[str, tuple[int, ...]]


def parse_cases(fields: Fields, field: str, contract: Contract) -> tuple[BenchCase, ...]:
    with fields.about(field):
        return tuple(_case(contract, expect(raw, dict)) for raw in fields.get(field, list))


def _integers(raw: object) -> tuple[int, ...]:
    return tuple(expect(item, int) for item in expect(raw, list))


def _shape(name: str, raw: object) -> tuple[int, ...]:
    if min(shape := _integers(raw), default=1) < 1:
        raise FieldError(f"`{name}` is {raw}", "use sizes from 1")
    return shape


def _attribute(param: Param, value: Any) -> Any:
    if not param.accepts(value) or (param.choices and value not in param.choices):
        fix = choose_from(value, param.choices) if param.choices else f"write a {param.type}"
        raise FieldError(f"`{param.name}` is {value!r}", fix)
    return param.normalised(value)


def _orders(raw: object, shapes: Mapping[str, tuple[int, ...]]) -> _ByTensor:
    """Row-major ones are dropped, so that one case has one name."""
    given, orders = expect(raw, dict), {}
    for name in subset(list(given), list(shapes)):
        order, row_major = _integers(given[name]), tuple(range(len(shapes[name])))
        if tuple(sorted(order)) != row_major:
            raise FieldError(
                f"the order of `{name}` is {list(order)}",
                f"list each of its dimensions {list(row_major)} once, the outermost first",
            )
        if order != row_major:
            orders[name] = order
    return orders


def _case(contract: Contract, raw: dict[str, Any]) -> BenchCase:
    names = [param.name for param in contract.params]
    subset(list(raw), ["dtypes", "order", "as_list", *names])
    shapes, attributes = {}, {}
    for param in contract.params:
        if param.name not in raw:
            if not (param.is_tensor or param.has_default or param.is_seed):
                raise FieldError(f"a case lacks `{param.name}`", "add it: it has no default")
        elif param.is_tensor:
            shapes[param.name] = _shape(param.name, raw[param.name])
        else:
            attributes[param.name] = _attribute(param, raw[param.name])
    if contract.seed:
        attributes.setdefault(contract.seed.name, 0)
    # An operator's own argument comes before a setting of the same name.
    settings = {key: value for key, value in raw.items() if key not in names}
    dtypes = subset(settings.get("dtypes", list(contract.dtypes)), contract.dtypes)
    shapes = complete_shapes(contract, shapes, attributes)
    binding = bind(contract, shapes, attributes)
    for dtype in dtypes:
        if not meets_requirements(contract, binding, dtype):
            raise FieldError(f"a case breaks `requires` in {dtype}", 'list its other "dtypes"')
    orders = _orders(settings.get("order", {}), shapes)
    listed = expect(settings.get("as_list", False), bool)
    if listed and (orders or not (binding.layout and binding.batch)):
        raise FieldError('a case has "as_list"', 'give it a batch of images, and no "order"')
    return BenchCase(shapes, attributes, dtypes, orders, listed)
