"""A mutant that is switched on does just what the edited source does."""

import subprocess
from pathlib import Path

import pytest

from tools.gate.mutation.schemata import Source

PROGRAM = Source(str(Path(__file__).with_name("program.c")))
SWITCH = '#include <stdlib.h>\n#define OW_MUTANT(k) (k == atoi(getenv("ON")))\n'


def compiled(text, path):
    subprocess.run(["cc", "-w", "-xc", "-", "-o", path], input=text, text=True, check=True)
    return path


def printed(program, on=-1):
    return subprocess.run([program], env={"ON": str(on)}, capture_output=True).stdout


def test_each_switch_gives_the_output_of_its_mutant(tmp_path):
    text = PROGRAM.text
    mutants = [
        m for m in PROGRAM.mutants if PROGRAM.is_worth_trying(m) and PROGRAM.is_switchable(m)
    ]
    numbers = {mutant: k for k, mutant in enumerate(mutants)}
    switched = compiled(SWITCH + PROGRAM.switched(numbers), tmp_path / "switched")
    right = printed(compiled(text, tmp_path / "right"))
    assert printed(switched) == right
    differing = 0
    for mutant, number in numbers.items():
        edited = text[: mutant.start] + mutant.text + text[mutant.end :]
        wanted = printed(compiled(edited, tmp_path / "edited"))
        assert printed(switched, number) == wanted, mutant.key
        differing += wanted != right
        if number % 9 == 0 or mutant.text[:2] in (";", "-("):
            fixed = compiled(SWITCH + PROGRAM.switched(numbers, mutant), tmp_path / "fixed")
            assert printed(fixed) == wanted, mutant.key
    assert differing > 40
    assert (
        len(mutants) == len(PROGRAM.mutants) - 3
    )  # the array's size, the label and half a statement


@pytest.mark.parametrize(
    ("path", "text", "kinds"),
    [
        ("k.c", "void f() { x[2] = 0; }", "switch switch"),
        ("k.c", "void f() { float a[4], *b[N + M]; }", "skip skip"),
        ("k.c", "void f() { int a = b[4], c[4]; }", "switch skip"),
        ("k.c", "void f() { p = ow_scratch(char, a * b) + c; }", "skip switch"),
        ("k.c", "void f() { ow_parallel_for(a * b, c * d, g, h); }", "switch skip"),
        ("k.c", "bool f() {\nreturn x;\n}\nint g() {\nreturn x;\n}", "skip switch"),
        ("k.c", "void f() { x =\n  g(y);\n  g(y);\n}", "skip switch"),
        (
            "k.c",
            "enum { A = 1 };\nint b = 2;\nvoid f() { static int c[] = {3}; }",
            "alone alone alone",
        ),
        (
            "k.cu",
            "void f() { if constexpr (a == b) c += d; g<4>(5); }",
            "alone switch alone switch",
        ),
        ("k.cu", "struct A { int b = 2; void f() { p = s.scratch<T>(a * b); } };", "switch skip"),
        ("k.cu", "void f() { k<T<N>><<<a / b, c>>>(d - e); }", "switch switch"),
        ("k.cu", "struct A { T sum(T a) { return sum(a); } };", "skip switch"),
    ],
)
def test_which_mutants_are_skipped_and_which_need_a_build_of_their_own(path, text, kinds):
    source = Source(path, text)
    found = [
        "skip"
        if not source.is_worth_trying(m)
        else "switch"
        if source.is_switchable(m)
        else "alone"
        for m in source.mutants
    ]
    assert found == kinds.split()
