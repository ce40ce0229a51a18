"""Typed access to the raw fields of a contract."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from opwright.contract.errors import ContractError, FieldError, choose_from

T = TypeVar("T")
_TYPE_NAMES = {
    str: "a string",
    bool: "True or False",
    list: "a list",
    dict: "a dict",
    int: "an integer",
}


def expect(value: object, kind: type[T]) -> T:
    if type(value) is not kind:
        raise FieldError(f"found {repr(value)[:120]}", f"write {_TYPE_NAMES[kind]}")
    return value


def subset(values: object, allowed: Sequence[T]) -> tuple[T, ...]:
    """A list of distinct members of `allowed`."""
    items = expect(values, list)
    for item in items:
        if item not in allowed or isinstance(item, bool):
            raise FieldError(f"{item!r} is not allowed here", choose_from(item, allowed))
        if items.count(item) > 1:
            raise FieldError(f"{item!r} is listed twice", "remove one")
    return tuple(items)


class Fields:
    def __init__(self, raw: Mapping[str, Any]) -> None:
        self.raw = raw
        self.name = str(raw.get("name", "?"))
        self.build_file = str(raw.get("build_file", "BUILD.bazel"))

    def error(self, field: str, problem: str, fix: str) -> ContractError:
        return ContractError(self.build_file, self.name, field, problem, fix)

    @contextmanager
    def about(self, field: str) -> Iterator[Any]:
        """Gives a field's value, and blames that field for any fault found in the block."""
        try:
            yield self.raw.get(field)
        except FieldError as fault:
            raise self.error(field, fault.problem, fault.fix) from None

    def get(self, field: str, kind: type[T]) -> T:
        """An optional field; absent, it is empty or False."""
        with self.about(field) as value:
            return kind() if value is None else expect(value, kind)

    def required(self, field: str, kind: type[T], example: str) -> T:
        if not (value := self.get(field, kind)):
            raise self.error(field, "it is missing or empty", f"add one, as in {field} = {example}")
        return value

    def text(self, field: str) -> str:
        return " ".join(self.get(field, str).split())

    def texts(self, field: str) -> dict[str, str]:
        """A dict of strings. Where its order matters, op_library writes it as a list of pairs."""
        with self.about(field) as given:
            in_pairs = isinstance(given, list) and all(
                isinstance(pair, list) and len(pair) == 2 for pair in given
            )
            pairs = given if in_pairs else self.get(field, dict).items()
            return {expect(key, str): expect(value, str) for key, value in pairs}
