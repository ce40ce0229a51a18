"""An operator's MEMORY.md: three sections made from its module file, and the user's notes."""

import datetime
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from opwright.contract.text import markdown
from opwright.files import write_atomically
from opwright.modules.model import PRIMARY, Design, Module, Port
from opwright.modules.subject import Subject
from opwright.tabular import unpadded

NAME = "MEMORY.md"
_BEGIN = "<!-- Generated from the module file by `opwright modules memory`. Notes go below it. -->"
_END = "<!-- End of the generated sections. -->"
_STAGED = {
    "kernel.c": "CPU kernel",
    "kernel.cu": "CUDA kernel",
    "reference.py": "Reference",
    "test.py": "Test",
}


def _node_text(text: str) -> str:
    """For Mermaid, where an entity is the only escape."""
    return '"' + re.sub(r"[^\w ,]", lambda char: f"#{ord(char[0])};", text) + '"'


def _diagram(design: Design) -> Iterator[str]:
    yield from ("```mermaid", "flowchart TD", f"  {PRIMARY}([inputs])")
    users = {module.label: module.inputs for module in design.modules}
    for module in design.modules:
        yield f"  {module.label}[{_node_text(f'{module.number} {module.name}')}]"
    yield "  results([results])"
    for user, ports in (users | {"results": design.final_outputs}).items():
        for source in dict.fromkeys(port.source for port in ports):
            names = ", ".join(port.name for port in ports if port.source == source)
            yield f"  {source} -->|{_node_text(names)}| {user}"
    yield "```"


def _code(text: str) -> str:
    return markdown(f"`{text}`")


def _title(module: Module) -> str:
    return markdown(f"{module.number} {module.name}".strip())


def _decomposition(design: Design) -> Iterator[str]:
    rows = [(_title(module), markdown(module.description)) for module in design.modules]
    yield from ("## Module decomposition", "", unpadded([("Module", "What it does"), *rows]))
    yield from ("", *_diagram(design))


def _port(direction: str, port: Port) -> tuple[str, ...]:
    accumulated = f", accumulated in {port.accumulator}" * bool(
        port.accumulator and direction == "out"
    )
    source = port.source if direction == "in" else ""
    return direction, _code(port.name), _code(port.type) + accumulated, source


def _contracts(design: Design) -> Iterator[str]:
    yield "## Module contracts"
    if design.definitions:
        sizes = (_code(f"{name} = {size.text}") for name, size in design.definitions.items())
        yield from ("", f"Constants: {', '.join(sizes)}.")
    for module in design.modules:
        rows = [_port("in", port) for port in design.inputs_of(module)]
        rows += [_port("out", port) for port in module.outputs]
        table = unpadded([("", "Tensor", "Type", "Source"), *rows])
        yield from ("", f"### {_title(module)}", "", table)
        if module.numerical_notes:
            yield from ("", f"Numerical notes: {markdown(module.numerical_notes)}")
    for entry in design.profile:
        steps = ", ".join(map(_code, entry.steps))
        how = f"{markdown(entry.accumulation)}: {markdown(entry.how)}"
        yield from ("", f"Stability, across {steps}. {how}")


def _staged(subject: Subject) -> Iterator[str]:
    rows = [["Module", *_STAGED.values()]]
    for module in subject.design.modules:
        files = (subject.file(module, ending) for ending in _STAGED)
        rows.append([_title(module), *(_code(f.name) if f.exists() else "none" for f in files)])
    yield from ("## Staged module files", "", unpadded(rows))


def _text(path: Path) -> str:
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8. Save it as that.") from None


def _save(path: Path, text: str, like: str) -> None:
    text = re.sub(r"\r?\n", "\r\n", text) if "\r\n" in like else text
    write_atomically(path, text)


def _updated(subject: Subject, before: str) -> str:
    design = subject.design
    parts = (_decomposition(design), _contracts(design), _staged(subject))
    sections = "\n\n".join([_BEGIN, *map("\n".join, parts), _END])
    head, begin, rest = before.partition(_BEGIN)
    _, end, tail = rest.partition(f"\n{_END}")
    if begin and not end:
        raise ValueError(f"{NAME} has lost the line `{_END}`. Put it back, before your notes.")
    if not begin:
        head, tail = (before.rstrip() or f"# {markdown(design.op)}") + "\n\n", "\n"
    return head + sections + tail


def is_current(subject: Subject) -> bool:
    before = _text(subject.path.with_name(NAME)).replace("\r\n", "\n")
    return _updated(subject, before) == before


def update(subject: Subject) -> Path:
    """All that is outside the generated sections stays."""
    path = subject.path.with_name(NAME)
    before = _text(path)
    _save(path, _updated(subject, before), before)
    return path


def record(path: Path, title: str, lines: Sequence[str]) -> None:
    """Adds a note with the time."""
    now = datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%d %H:%M:%S UTC")
    note = "\n".join([f"## {title}, {now}", "", *(f"- {markdown(line)}" for line in lines)])
    before = _text(path)
    _save(path, f"{before.rstrip()}\n\n{note}\n".lstrip("\n"), before)
