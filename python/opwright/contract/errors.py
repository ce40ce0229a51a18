"""How a wrong contract is reported."""

import difflib
from collections.abc import Iterable


class FieldError(ValueError):
    """A fault in one field, raised by code that need not know which."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}. Fix: {fix}.")
        self.problem, self.fix = problem, fix


class ContractError(ValueError):
    """Names the BUILD file, the field and the fix."""

    def __init__(self, build_file: str, op: str, field: str, problem: str, fix: str) -> None:
        super().__init__(
            f'{build_file}: op_library "{op}", field `{field}`: {problem}.\n  Fix: {fix}.'
        )
        self.field = field


def choose_from(given: object, allowed: Iterable[object]) -> str:
    """The fix for a name that is not among `allowed`."""
    names = [str(name) for name in allowed]
    if close := difflib.get_close_matches(str(given), names, n=1):
        return f"did you mean `{close[0]}`? Use one of: {', '.join(names)}"
    return f"use one of: {', '.join(names)}" if names else "remove it"
