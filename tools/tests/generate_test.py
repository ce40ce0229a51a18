"""Users' text stays text in every generated language."""

import ast
import random
import subprocess

from tools.generate import text

PIECES = [
    "\\",
    '"',
    '"""',
    "??/",
    "*/",
    "%s",
    "\n",
    "\r",
    "\0",
    "é",
    "1",
    " ",
    "|",
    "<b>",
    "`",
    "#error",
]
TEXTS = ["".join(random.Random(seed).choices(PIECES, k=seed % 7 + 1)) for seed in range(300)]


def test_c_strings_and_comments(tmp_path):
    lines = [
        f"{text.c_comment([t])}\nfwrite({text.c_string(t)}, 1, sizeof {text.c_string(t)} - 1, "
        "stdout);"
        for t in TEXTS
    ]
    (tmp_path / "main.c").write_text(
        "\n".join(["#include <stdio.h>", "int main(void) {", *lines, "}"])
    )
    subprocess.run(["gcc", "-trigraphs", "-w", "main.c"], cwd=tmp_path, check=True)
    assert (
        subprocess.run([tmp_path / "a.out"], capture_output=True).stdout == "".join(TEXTS).encode()
    )


def test_docstrings():
    for given in TEXTS:
        (function,) = ast.parse(f"def f():\n{text.docstring([given])}").body
        (statement,) = function.body
        assert statement.value.value.split() == given.replace("\0", " ").split()


def test_markdown():
    assert text.markdown("`a|b` and `c`") == "<code>a\\|b</code> and `c`"
    assert text.markdown("`a_b` <b>|x_\n") == "`a_b` \\<b\\>\\|x\\_ "
