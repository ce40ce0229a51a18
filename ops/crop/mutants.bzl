"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "kernel.c: return kept * 3 > x.height * ow_row_bytes(x) * 2 || kept > 16 << 20;": "streaming changes no pixel",
}
