"""The Jinja templates, in compiler/templates."""

from pathlib import Path
from typing import Any

import jinja2

from opwright.compiler.emit import text
from opwright.contract.dtypes import DTYPES


def environment(folder: Path) -> jinja2.Environment:
    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.filters |= {"string_literal": text.string, "comment": text.comment}
    made.globals |= {"DTYPES": DTYPES, "number": text.number}
    return made


_ENVIRONMENT = environment(Path(__file__).parent.parent / "templates")


def module(template: str, /, **values: Any) -> Any:
    """As text it is the rendered template, and its attributes are what that sets."""
    return _ENVIRONMENT.get_template(f"{template}.c.j2").make_module(values)


def render(template: str, /, **values: Any) -> str:
    return _ENVIRONMENT.get_template(f"{template}.c.j2").render(values)
