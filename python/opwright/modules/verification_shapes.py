"""The verification shapes: how one is written, and the sizes that it gives."""

import contextlib
from collections.abc import Mapping
from typing import Any

from opwright.contract.errors import FieldError
from opwright.contract.sizes import Shape, shape_text
from opwright.contract.text import quoted
from opwright.modules import values
from opwright.modules.document import Node
from opwright.modules.model import Design, Port, Sample


def _concrete(node: Node) -> tuple[int, ...]:
    shape = values.shape(node.value.get("shape", node) if isinstance(node.value, dict) else node)
    if any(size.names for size in shape):
        raise FieldError(f"the shape {shape_text(shape)} has a symbol", "write numbers here")
    return tuple(size.evaluate({}) for size in shape)


def read_sample(node: Node, inputs: Mapping[str, Port]) -> Sample:
    """Its keys are symbols or primary inputs, at any depth. A bare shape is the first input's."""
    numbers: dict[str, Any] = {}
    shapes: dict[str, tuple[int, ...]] = {}

    def visit(key: str, value: Node) -> None:
        is_tensor = key in inputs and inputs[key].shape != ()
        # A symbol may share a tensor's name, as K often does.
        if is_tensor and not str(value.value).isdigit() and value.value is not None:
            shapes[key] = _concrete(value)
        elif isinstance(value.value, dict):
            for inner in value.value.items():
                visit(*inner)
        else:
            for read in (values.truth, values.number):
                with contextlib.suppress(FieldError):  # or it is a label
                    numbers[key] = read(value)

    visit("" if isinstance(node.value, dict) else next(iter(inputs), ""), node)
    return Sample(node.line, numbers, shapes)


def evaluate(shape: Shape | None, sizes: Mapping[str, Any]) -> tuple[int, ...]:
    """Raises FieldError unless `sizes` gives every dimension a length."""
    text = shape_text(shape or ())
    try:
        lengths = tuple(size.evaluate(sizes) for size in shape or ())
    except KeyError as error:
        name = error.args[0]
        problem = f"this verification shape does not give {quoted(name)}"
        raise FieldError(problem, f"add it, as in `{name}: 8`") from None
    except ZeroDivisionError:
        raise FieldError(f"here {text} divides by zero", "choose other sizes") from None
    if any(type(length) is not int or length < 0 for length in lengths):
        raise FieldError(f"here {text} is {list(lengths)}", "choose other sizes")
    return lengths


def sizes_of(design: Design, sample: Sample) -> dict[str, Any]:
    """Every symbol and constant, and the inputs that are numbers. Raises FieldError."""
    sizes = {name: max(given) for name, given in design.sampled_constants.items()}
    sizes |= sample.values
    declared = {port.name: port.shape or () for port in design.primary_inputs}
    for name, lengths in sample.shapes.items():
        for size, length in zip(declared[name], lengths, strict=False):
            if size.symbol:
                sizes.setdefault(size.symbol, length)
    for name, size in design.constants.items():
        (value,) = evaluate((size,), sizes)
        if sizes.setdefault(name, value) != value:
            problem = f"{quoted(name)} is {sizes[name]} here, and {value} by `constants`"
            raise FieldError(problem, "make them agree")
    for name, shape in declared.items():
        if (lengths := evaluate(shape, sizes)) != sample.shapes.get(name, lengths):
            problem = (
                f"{quoted(name)} is {list(sample.shapes[name])} here, and its shape "
                f"{shape_text(shape)} makes it {list(lengths)}"
            )
            raise FieldError(problem, "make them agree")
    return sizes
