"""The gate's reports and its mutants. tests/planted shows what it catches."""

import json

import pytest

from opwright.findings import Finding
from tools.gate.findings import Result, render, render_all
from tools.gate.mutation.faults import mutants_of
from tools.gate.scope import included_by

GOOD = Finding("SPEC-brief", "PASS", "a | <b>")
NO_GPU = Finding("EXEC-gpu", "N-A", "[requires GPU] emulated only")
BAD = Finding("EXEC-c", "GAP", "wrong\nhere", "mend it")
RESULT = Result("op", "done", [GOOD, NO_GPU, BAD])


def test_gaps_come_first_and_the_summary_last():
    lines = render(RESULT, "text").splitlines()
    assert lines[0].split() == ["GAP", "EXEC-c", "wrong"]
    assert (
        lines[-1]
        == "op has gaps in the done gate: 1 GAP, 1 N-A, 1 PASS. CUDA is unverified on hardware."
    )


def test_json_has_the_public_fields():
    record = json.loads(render(RESULT, "json"))
    assert (record["op"], record["phase"]) == ("op", "done")
    assert record["findings"][0] == {
        "rule": "EXEC-c",
        "verdict": "GAP",
        "message": "wrong\nhere",
        "fix": "mend it",
    }


def test_markdown_keeps_text_in_its_cell():
    assert "| PASS | SPEC-brief | a \\| &lt;b&gt; |  |" in render(RESULT, "markdown").splitlines()


def test_the_catalogue_is_one_table():
    rows = [
        line.split()
        for line in render_all(
            [RESULT, Result("other", "done", [GOOD, NO_GPU])], "text"
        ).splitlines()
    ]
    start = rows.index(["operator", "SPEC", "EXEC"])
    assert rows[start + 1 : start + 3] == [["op", "PASS", "GAP"], ["other", "PASS", "N-A"]]


@pytest.mark.parametrize(
    ("path", "line", "wanted"),
    [
        ("k.c", "float *y = a * b;  // c + 1", ["float *y = a / b;"]),
        ("k.c", "y = -a+0.5f;", ["y = -a-0.5f;", "y = -a+1.0f;"]),
        ("k.c", "while (p->n < 2) {", ["while (p->n <= 2) {", "while (p->n < 3) {"]),
        ("k.c", "y = ow_exp(ow_max(a, b));", ["y = (ow_max(a, b));", "y = ow_exp(ow_min(a, b));"]),
        ("k.c", "double pairs[2];", ["double pairs[1];"]),
        ("k.c", "return x[2];", ["return x[3];"]),
        ("k.c", "return x;", ["return -(x);"]),
        ("k.cu", "  __syncthreads();", [";"]),
        ("k.cu", "Pack<T> a;", []),
        ("k.c", '#define A (1 + \\\n 2)\n/* 1 + \n 2 */ char *s = "1 + 2";', []),
    ],
)
def test_mutants(path, line, wanted):
    assert [mutant.after for mutant in mutants_of(path, line)] == wanted


def test_only_included_files_are_mutated(tmp_path):
    texts = {
        "kernel.c": '#include "a.h"',
        "a.h": '#include "b.h"',
        "b.h": '#include "a.h"',
        "c.h": "",
    }
    paths = [str(tmp_path / name) for name in texts]
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    assert included_by(paths[0], paths) == paths[:3]


def test_a_mark_may_name_a_whole_line():
    mutants = list(mutants_of("ops/x/kernel.c", "  int grain = 4 * rows;  // in rows"))
    assert len(mutants) == 2
    assert all("kernel.c: int grain = 4 * rows;" in mutant.keys for mutant in mutants)
