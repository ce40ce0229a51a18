"""Each way in which a contract, a C API or a reference can become weaker."""

import pytest

from opwright.contract import parse
from tools.gate.optimise import contracts, references

CONTRACT = {
    "format_version": 1,
    "name": "blur",
    "kind": "image",
    "schema": '(Tensor x, int size=3, str border="wrap") -> Tensor',
    "shapes": {"x": "[H, W, C]", "return": "[H, W, C]"},
    "choices": {"border": ["wrap", "reflect"]},
    "dtypes": ["uint8", "float32"],
    "layouts": ["CHW", "NHWC"],
    "channels": [1, 3],
    "requires": [["size > 0", "it is a size"]],
    "tolerance": {"ulps": {"float32": 4}, "reason": "sums"},
    "equivalent_mutants": {"kernel.c: a": "speed"},
    "bench": [{"x": [3, 64, 64]}, {"x": [3, 8, 8]}],
    "bench_memory": [{"x": [3, 640, 640]}],
}


def weakenings(change):
    after = CONTRACT | change
    known = {field: value for field, value in after.items() if field != "later"}
    return contracts.weakenings(CONTRACT, after, (parse(CONTRACT), parse(known)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"dtypes": ["float32"]}, "`dtypes` has lost uint8"),
        ({"cuda_dtypes": ["float32"]}, "`cuda_dtypes` has lost uint8"),
        ({"no_cuda": "slow"}, "`no_cuda` has a new excuse"),
        ({"layouts": ["CHW"]}, "`layouts` has lost NHWC"),
        ({"layouts": ["CHW", "NHWC", "HWC"]}, "CHW as the default"),
        ({"channels": [3]}, "`channels` has lost 1"),
        ({"choices": {"border": ["wrap"]}}, "border=reflect"),
        ({"requires": [["size > 0", ""], ["W % 8 == 0", "fast"]]}, "new condition: W % 8 == 0"),
        ({"requires": [["size > 1", "it is a size"]]}, "new condition"),
        ({"tolerance": {"ulps": {"float32": 5}, "reason": "sums"}}, "float32 is 5 ULP, up from 4"),
        ({"tolerance": {"ulps": {"float32": 4, "uint8": 1}, "reason": "sums"}}, "in uint8"),
        ({"equivalent_mutants": {"kernel.c: b": "speed"}}, "kernel.c: b"),
        ({"allow_spills": "fast"}, "`allow_spills`"),
        ({"waiver": "none"}, "`waiver`"),
        ({"reference": "another"}, "`reference` was absent"),
        ({"schema": '(Tensor x, int size=1, str border="wrap") -> Tensor'}, "`schema`"),
        ({"bench": [{"x": [3, 64, 64]}]}, "`bench` has lost uint8 3x8x8"),
        ({"bench": [{"x": [3, 64, 64], "dtypes": ["uint8"]}, {"x": [3, 8, 8]}]}, "float32 3x64"),
        ({"bench_memory": []}, "`bench_memory` has lost"),
        ({"later": {"anything": 1}}, "`later` was absent"),
    ],
)
def test_a_weaker_contract(change, words):
    assert words in "\n".join(weakenings(change))


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"brief": "Blurs.", "flops": "9", "prepare": True},
        {"dtypes": ["float32", "uint16", "uint8"], "channels": [1, 3, 4]},
        {"layouts": ["CHW", "NHWC", "HW"], "choices": {"border": ["reflect", "wrap", "zero"]}},
        {"requires": [["(size>0)", "other words"]]},
        {"requires": None, "tolerance": None, "equivalent_mutants": None},
        {"tolerance": {"ulps": 3, "reason": "fewer"}, "equivalent_mutants": {"kernel.c: a": "so"}},
        {"bench": [{"x": [3, 8, 8]}, {"x": [1, 9, 9]}, {"x": [3, 64, 64]}]},
    ],
)
def test_a_contract_that_is_no_weaker(change):
    assert weakenings(change) == []


HEADER = (
    "// Text;\ntypedef enum { A = 0, B = 1, } e;\ntypedef struct { int a; } s;\nint f(int a);\n"
)


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("// Text;", "#define X 1\nint g(void);", 0),
        ("B = 1,", "B = 1,  // b\n  C = 2,", 0),
        ("B = 1", "B = 12", 1),
        ("int a; }", "int a, b; }", 1),
        ("f(int a)", "f(int a, int b)", 1),
        ("int f(int a);", "", 1),
    ],
)
def test_a_header(old, new, lost):
    assert len(contracts.lost_declarations(HEADER, HEADER.replace(old, new))) == lost


FILES = {
    "reference.py": '''"""An oracle."""
import numpy as np
from .shared import root

LONGEST = 500
def _scale(x): return 2 * x
def reference(x): return _scale(root(x))
def magnitude(x): return abs(x)
def arguments(rng): return {"size": rng.integers(9)}
def samples():
    yield {"x": [1, 4], "expected": [2, 4]}
    for n in (3, 300): yield {"x": np.ones(n)}
''',
    "shared.py": "def root(x): return x ** 0.5\ndef unused(x): return 1\n",
    "peers.py": "def torch_eager(x): return x.sqrt()\n",
}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("An oracle.", "Other words.", None),
        ("reference(x):", "reference(x: np.ndarray) -> np.ndarray:  # so\n   ", None),
        ("return 1", "return 2", None),
        ("= 500", "= 900", None),
        ("(3, 300)", "(3, 7, 300)", None),
        ("def samples():", "import math\nMORE = 3\ndef samples():\n    yield {'x': MORE}", None),
        ("def magnitude(x): return abs(x)", "", None),
        ("def torch_eager", "def opencv(x): return None\ndef torch_eager", None),
        ("2 * x", "2.001 * x", "`_scale` in reference.py has changed"),
        ("** 0.5", "** 0.4", "`root` in shared.py has changed"),
        ("abs(x)", "8 * abs(x)", "`magnitude` in reference.py has changed"),
        ("integers(9)", "integers(2)", "`arguments`"),
        ("= 500", "= 400", "`LONGEST` in reference.py was 500, and is 400"),
        ("(3, 300)", "(3, 30)", "1 of the base's 3 samples"),
        (', "expected": [2, 4]', "", "the first being sample/0"),
        ("def samples", "def _samples", "3 of the base's 3 samples"),
        ("(3, 300)", "(3, 1 / 0)", "cannot be drawn"),
        ("LONGEST", "def skip(x): return True\nLONGEST", "`skip` in reference.py is new"),
        ("LONGEST", "np.seterr()\nLONGEST", "a statement outside any function"),
        ("x.sqrt()", "x", "`torch_eager` in peers.py has changed"),
        ("def torch_eager", "def bench_data(x): return {}\ndef torch_eager", "`bench_data`"),
    ],
)
def test_an_operators_python_files(tmp_path, old, new, words):
    before, after = tmp_path / "before", tmp_path / "after"
    for folder, replacement in {before: old, after: new}.items():
        folder.mkdir()
        for name, text in FILES.items():
            (folder / name).write_text(text.replace(old, replacement))
    assert any(old in text for text in FILES.values())
    found = references.in_reference(before / "reference.py", after / "reference.py")
    found += references.in_peers(before / "peers.py", after / "peers.py")
    assert words in "\n".join(found) if words else found == []


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [("a(1); // x\nb(2); c(3);", True), ("a(1);", False), ("a(1); b(3);", False)],
)
def test_a_test_may_only_be_added_to(tmp_path, text, is_kept):
    (tmp_path / "old.c").write_text("a(1);\nb(2);")
    (tmp_path / "new.c").write_text(text)
    assert references.is_only_added_to(tmp_path / "old.c", tmp_path / "new.c") == is_kept
