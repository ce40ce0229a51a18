"""Checks what each pass must preserve. A failure here is a fault in the compiler."""

from collections.abc import Sequence

from opwright.compiler import expr as ex
from opwright.compiler import index as ix
from opwright.compiler.ir import Buffer, Kernel, Node, Step, Store


def verify(stage: str, nodes: Sequence[Node | Step]) -> None:
    written: set[Buffer] = set()
    for node in nodes:
        parts = node.stages if isinstance(node, Kernel) else [node]
        outer = {ix.DATA, node.row} if isinstance(node, Kernel) else {ix.DATA}
        for part in parts:
            where = f"after {stage}, {', '.join(origin.operator for origin in part.origins)}"
            if isinstance(part, Store):
                if not part.value.free | part.place.free <= outer | set(part.variables):
                    raise AssertionError(f"{where} uses a variable outside its loop")
                if part.value.dtype != ex.computed_in(part.target.dtype):
                    raise AssertionError(
                        f"{where} stores {part.value.dtype} as {part.target.dtype}"
                    )
            elif part.epilogue:
                written.add(part.epilogue.target)
            for buffer in (b.storage for b in part.reads if b.numel != 0):
                if buffer.role not in ("input", "prepared") and buffer not in written:
                    raise AssertionError(f"{where} reads a buffer that nothing has written")
            written.update(buffer.storage for buffer in part.writes)
