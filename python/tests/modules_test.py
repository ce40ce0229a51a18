"""`opwright modules`, on files as people write them."""

import ast
import itertools
import json
import random
import re

import pytest

from opwright.cli import main
from opwright.contract.errors import FieldError
from opwright.contract.expression import parse_expression
from opwright.contract.sizes import Algebra, parse_shape, parse_size
from opwright.modules import design_notes, document
from opwright.modules.check import check
from opwright.modules.subject import Subject
from opwright.modules.verification_shapes import sizes_of

FILE = """\
schema_version: 1
op: variance
constants: {BT: 4}
primary_inputs:
  - {name: x, shape: [B, N], dtype: float32}
modules:
  - id: 1
    name: sum
    description: Adds each row.
    steps: [add]
    inputs:
      - {name: x, source: primary}
    outputs:
      - {name: total, shape: [B], dtype: float32}
  - id: 2
    name: centre
    description: Subtracts the mean.
    steps: [subtract]
    inputs:
      - {name: x, source: primary}
      - {name: total, source: module_1, shape: [B], dtype: float32}
    outputs:
      - {name: centred, shape: [B, N], dtype: float32}
  - id: 3
    name: square
    description: The mean square.
    steps: [square]
    inputs:
      - {name: centred, source: module_2}
    outputs:
      - {name: y, shape: [B], dtype: float32}
final_outputs:
  - {name: y, source: module_3}
composition_verification:
  atol: 0.00001
  rtol: 0.00001
  seeds: [0, 1]
  shapes:
    - {B: 2, N: 8}
"""
REFERENCES = {
    "reference.py": "def reference(x):\n    return x.var(-1)\n",
    "module_1_reference.py": "def reference(x):\n    return x.sum(-1)\n",
    "module_2_reference.py": "def reference(x, total, N):\n    return x - total[:, None] / N\n",
    "module_3_reference.py": "def reference(centred):\n    return (centred**2).mean(-1)\n",
}


def edited(*changes, text=FILE):
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


def profile(steps, how="two passes"):
    entry = f"accumulation: variance, reformulation: {how}, steps: {steps}"
    return f"stability_profile:\n  - {{{entry}}}\n"


@pytest.fixture
def write(tmp_path):
    def write(text=FILE, name="module_interfaces.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def command(capsys):
    def command(*arguments):
        status = main(["modules", *map(str, arguments)])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return command


def found(path, warnings=False):
    return [(f.line, f.rule) for f in sorted(check(path)[1].found) if f.is_warning == warnings]


def meaning(path):
    design = Subject.load(path).design
    modules = [(m.number, m.inputs, m.outputs) for m in design.modules]
    verification = design.verification
    sizes = [{k: sizes_of(design, sample)[k] for k in "BN"} for sample in verification.samples]
    limits = verification.atol, verification.rtol, verification.seeds
    return design.primary_inputs, modules, design.final_outputs, limits, sizes


def test_a_right_file_passes_and_says_what_was_not_checked(write, command):
    status, printed = command("check", write())
    assert status == 0
    assert "wiring alone" in printed
    assert "no faults, no warnings" in printed


@pytest.mark.parametrize(
    "text",
    [
        edited("[B, N]", '"[B, N]"'),
        edited("[B, N]", "(B, N)").replace("(B, N)", '"(B, N)"'),
        edited("[B, N]", "['B', \"N\"]"),
        edited("float32", "FP32", "dtype: float32", "dtype: torch.float32"),
        edited("0.00001", "1e-5", "0.00001", '"1.0E-5"'),
        edited("id: 1", "id: m1", "id: 2", "id: M2", "id: 3", "id: module_3"),
        edited("id: 1", "id: m1", "module_1", "module_m1", "module_2", "m2"),
        edited("id: 1", "id: first", "module_1", "first"),
        edited("module_1", "phase_1", "module_3", "Phase3"),
        edited("total, source: module_1", "a, source: 'm1:total'", "module_3", "'m3:y'"),
        edited("{name: x, source: primary}", "{name: rows, source: 'primary:x'}"),
        edited("atol: 0.00001\n  rtol: 0.00001", "tolerance: {atol: 1e-5, rtol: 1e-5}"),
        edited("{B: 2, N: 8}", "{x: [2, 8]}"),
        edited("{B: 2, N: 8}", '{name: small, x: "[2, 8]"}'),
        edited("{B: 2, N: 8}", "{x: {shape: [2, 8], dtype: fp32}}"),
        edited("{B: 2, N: 8}", "{label: 小, sizes: {B: 2, N: 8}}"),
        edited("{B: 2, N: 8}", "[2, 8]"),
        edited("Adds each row.", "对每一行求和，然后输出。"),  # noqa: RUF001
        edited("- {name: x, source: primary}", "- &x {name: x, source: primary}").replace(
            "- {name: x, source: primary}", "- {<<: *x}"
        ),
        edited("schema_version: 1", '---\nschema_version: "1.0"') + "---\n",
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
    ],
)
def test_other_spellings_mean_the_same(write, text):
    assert meaning(write(text, "other.yaml")) == meaning(write())


def test_a_module_named_like_a_phase_is_found_by_that_name(write):
    names = ("name: sum", "name: phase_0", "name: centre\n", "name: phase_1\n")
    by_name = edited(*names, "module_1", "phase_0", "module_2", "phase_1")
    assert meaning(write(by_name, "other.yaml")) == meaning(write(edited(*names)))


def test_words_that_yaml_takes_for_booleans_stay_names(write):
    design = Subject.load(write(FILE.replace("total", "on").replace("centred", "no"))).design
    assert [m.outputs[0].name for m in design.modules] == ["on", "no", "y"]


def test_unknown_keys_get_one_warning(write, command):
    text = FILE.replace("    steps:", "    owner: 张\n    steps:") + "tiling: {a: [1]}\n"
    status, printed = command("check", write(text))
    assert (status, printed.count("warning ["), printed.count("`owner`")) == (0, 1, 1)
    assert "`tiling`" in printed


@pytest.mark.parametrize(
    ("changes", "wanted"),
    [
        (("{name: x, source: primary}", "{name: z, source: primary}"), [(12, "primary")]),
        (("total, source: module_1", "total, source: module_3"), [(21, "source")]),
        (("total, source: module_1", "total, source: module_2"), [(21, "source")]),
        (("total, source: module_1", "total, source: module_9"), [(21, "source")]),
        (("total, source: module_1", "total, source: 'm9:total'"), [(21, "source")]),
        (("centred, source: module_2", "centred, source: module_1"), [(29, "source")]),
        (("y, source: module_3", "y, source: module_2"), [(33, "final")]),
        (("y, source: module_3}", "y, source: module_3, shape: [N]}"), [(33, "consumer")]),
        (("module_1, shape: [B]", "module_1, shape: [B, 1]"), [(21, "consumer")]),
        (
            ("[B], dtype: float32}\n    outputs", "[B], dtype: bf16}\n    outputs"),
            [(21, "consumer")],
        ),
        (("y, source: module_3", "centred, source: module_2"), [(24, "no-op")]),
        (
            ("{name: centred, shape", "{name: x, shape", "centred, source", "x, source"),
            [(15, "no-op")],
        ),
        (("id: 2", "id: m1", "module_2", "centre"), [(15, "duplicate")]),
        (("name: centre\n", "name: sum\n"), [(15, "duplicate")]),
        (("op: variance", "op: variance\nop: again"), [(3, "duplicate")]),
        (("modules:", "  - {name: x, shape: [B], dtype: bool}\nmodules:"), [(6, "duplicate")]),
        (("{name: y, shape: [B]", "{name: y, shape: [M]"), [(31, "dimension")]),
        (("{name: y, shape: [B]", "{name: y, shape: [B // 0]"), [(31, "dimension")]),
        (("{name: y, shape: [B]", "{name: y, shape: [B ** 2]"), [(31, "format")]),
        (("{name: y, shape: [B]", "{name: y, shape: [\"__import__('os')\"]"), [(31, "format")]),
        (("dtype: float32", "dtype: float31"), [(5, "format")]),
        (("steps: [add]", "unroll_list: [4, 1]"), [(7, "tuning")]),
        (
            ("{name: total, shape", "{name: total, accumulator_dtype: fp16, shape"),
            [(14, "stability")],
        ),
        (("schema_version: 1", "schema_version: 2"), [(1, "format")]),
        (("seeds: [0, 1]", "seeds: []"), [(37, "format")]),
        (("atol: 0.00001\n  rtol: 0.00001", "tolerance: {atol: 1e-5}"), [(35, "format")]),
        (("    name: sum", "\tname: sum"), [(8, "format")]),
    ],
)
def test_each_fault_has_its_line(write, changes, wanted):
    assert found(write(edited(*changes))) == wanted


def test_all_faults_are_reported_at_once_with_their_fixes(write, command):
    text = edited("x, source: primary", "xx, source: primary", "y, shape: [B]", "y, shape: [M]")
    status, printed = command("check", write(text), "--format", "json")
    faults = json.loads(printed)["faults"]
    assert (status, [fault["line"] for fault in faults]) == (1, [12, 31])
    assert "did you mean `x`" in faults[0]["fix"]


def test_an_undeclared_symbol_in_an_expression_only_warns(write):
    path = write(edited("y, shape: [B]", "y, shape: [B * M]"))
    assert (found(path), found(path, warnings=True)) == ([], [(31, "dimension")])
    assert not check(write(edited("y, shape: [B]", "y, shape: [M]", "N: 8", "N: 8, M: 3")))[1].found


@pytest.mark.parametrize(
    ("made", "used", "is_equal"),
    [
        ("N/BT+1", "1 + N // 4", True),
        ("(N + BT - 1) // BT", "(N - 1) / BT + 1", True),
        ("B * (N + 1)", "N*B + B", True),
        ("B * N // N", "B", True),
        ("N // BT * BT", "N", False),
        ("(N + 1) // 4096", "N // 4096", False),
        ("B", "2", False),
    ],
)
def test_shapes_are_compared_symbolically(write, made, used, is_equal):
    text = edited(
        "total, shape: [B]", f'total, shape: ["{made}"]', "1, shape: [B]", f'1, shape: ["{used}"]'
    )
    assert found(write(text)) == ([] if is_equal else [(21, "consumer")])


def test_equal_normal_forms_are_equal_everywhere():
    rng = random.Random(0)

    def drawn(depth):
        if not depth:
            return rng.choice(["A", "A", "B", "1", "2", "3"])
        left, operation = drawn(depth - 1), rng.choice(["+", "-", "*", "//"])
        return f"({left} {operation} {drawn(rng.randrange(depth))})"

    seen, pairs = {}, 0
    for _ in range(3000):
        try:
            size = parse_size(drawn(3))
            other = seen.setdefault(Algebra().normal_form([size])[0], size)
        except FieldError:
            continue
        pairs += other != size
        for a, b in itertools.product([1, 2, 7, 30], repeat=2):
            try:
                values = [each.evaluate({"A": a, "B": b}) for each in (size, other)]
            except ZeroDivisionError:
                continue
            assert values[0] == values[1], (size, other)
    assert pairs > 500


def test_a_contracts_other_operators_equal_no_polynomial():
    texts = ["N % K", "N - K", "min(N, K)", "N if N > K else K", "sizes[0]", "2 * (N % K)", "N"]
    forms = Algebra().normal_form(tuple(map(parse_expression, texts)))
    assert len(set(forms)) == len(texts)
    assert Algebra().normal_form((parse_expression("N % K + N % K"),)) == [forms[-2]]


def test_a_shape_of_one_dimension_or_none():
    assert [len(parse_shape(text)) for text in ("[]", "scalar", "N", "(N,)")] == [0, 0, 1, 1]
    assert isinstance(parse_size("S / BT").tree.op, ast.FloorDiv)


@pytest.mark.parametrize(
    "extra",
    [
        "#" * document.MAX_BYTES,
        "a: " + "[" * 20_000,
        "a0: &a0 [x, x]\n" + "".join(f"a{k}: &a{k} [{f'*a{k - 1}, ' * 9}]\n" for k in range(1, 12)),
        "a0: &a0 [x]\n" + "".join(f"a{k}: &a{k} [*a{k - 1}]\n" for k in range(1, 40)),
    ],
    ids=["size", "depth", "aliases", "depth through aliases"],
)
def test_a_file_past_a_limit_is_refused(write, extra):
    assert [rule for _, rule in found(write(FILE + extra))] == ["limit"]


def test_a_dimension_that_explodes_is_refused(write):
    product = "*".join(f"(A{k}+B{k})" for k in range(30))
    assert found(write(edited("y, shape: [B]", f'y, shape: ["{product}"]'))) == [(31, "dimension")]


def test_no_damage_to_a_file_ends_in_a_traceback(write):
    rng = random.Random(0)
    words = re.findall(r"\w+|\W", FILE + profile("[add]"))
    others = [
        "",
        "[]",
        "{}",
        "~",
        "[[1]]",
        "{a: b}",
        "-1",
        "1.5",
        "*a",
        "&a [*a]",
        "é",
        "\0",
        "N/0",
    ]
    refused = 0
    for _ in range(400):
        damaged = list(words)
        damaged[rng.randrange(len(words))] = rng.choice(others)
        refused += bool(found(write("".join(damaged))))
    assert refused > 200


def test_text_in_another_encoding_is_named(write, command):
    status, printed = command("check", write(edited("Adds", "求和").encode("gbk")))
    assert status == 1
    assert "save it as UTF-8" in printed


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("x.var(-1)", None),
        ("{'y': x.var(-1)}", None),
        ("{'z': x.var(-1)}", "returns z, and the file has y"),
        ("x.var(-1), x", "returns 2 results"),
        ("x.var(0)", "the shape [8], and the file declares [2]"),
        ("x.var(-1).astype('float16')", "as float16, and the file declares float32"),
        ("1 / 0", "raises ZeroDivisionError"),
    ],
)
def test_the_final_outputs_are_held_to_the_reference(write, command, body, wanted):
    reference = write(f"def reference(x):\n    return {body}\n", "reference.py")
    status, printed = command("check", write(), "--reference", reference)
    assert status == bool(wanted)
    assert (wanted or "no faults") in printed
    assert "wiring alone" not in printed


def test_a_torch_reference_gets_the_declared_dtypes(write, command):
    golden = write("def golden(x):\n    return x.var(-1)\n", "golden.py")
    arguments = ["--reference", golden, "--function", "golden", "--torch"]
    assert command("check", write(), *arguments)[0] == 0
    status, printed = command("check", write(edited("float32", "bf16")), *arguments)
    assert status == 1
    assert "as bfloat16" in printed


@pytest.mark.parametrize(
    ("name", "old", "new", "wanted"),
    [
        ("reference.py", "", "", "no faults"),
        ("reference.py", "(x):", "(y):", "[primary]"),
        ("module_2_reference.py", "/ N", "/ (N + 1)", "times what is allowed"),
        (
            "module_1_reference.py",
            "(-1)",
            "(-1, keepdims=True)",
            "module 1 (sum) gives `total` the shape",
        ),
        ("module_1_reference.py", "(-1)", "(-1).astype(int)", "as int64"),
        ("module_2_reference.py", " - total[:, None] / N", "", "only passes its input through"),
    ],
)
def test_composition(write, command, name, old, new, wanted):
    for file, text in REFERENCES.items():
        write(text.replace(old, new) if file == name else text, file)
    status, printed = command("compose", write())
    assert wanted in printed
    assert status == bool(old)


NOTED = edited("steps: [subtract]", "steps: [subtract]\n    numerical_notes: the mean comes first")


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (NOTED + profile("[subtract]"), ""),
        (NOTED + profile("[centred]"), ""),
        (FILE + profile("[subtract]"), "has no `numerical_notes`"),
        (NOTED + profile("[subtract, square]"), "split over module 2 (centre) and module 3"),
        (NOTED + profile("[divide]"), "no module has the step `divide`"),
        (NOTED + profile("[subtract], accumulator_dtype: fp64"), "needs float64"),
    ],
)
def test_the_stability_profile(write, text, wanted):
    problems = [fault.problem for fault in check(write(text))[1].errors]
    assert len(problems) == bool(wanted)
    assert wanted in "".join(problems)


@pytest.mark.parametrize(
    ("new", "wanted"),
    [
        (NOTED + profile("[subtract]"), []),
        (NOTED + profile("[subtract]", "Welford"), [("redo", [2]), ("retest", [3])]),
        (NOTED + profile("[add, subtract]"), [("merge", [1, 2]), ("retest", [3])]),
        (NOTED + profile("[add, square]"), [("merge", [1, 2, 3])]),
        (NOTED, [("redo", [2]), ("retest", [3])]),
        (
            edited("{name: y,", "{name: y, accumulator_dtype: f64,", text=NOTED)
            + profile("[subtract]"),
            [("redo", [3])],
        ),
    ],
)
def test_diff(write, command, new, wanted):
    old = write(NOTED + profile("[subtract]"), "old.yaml")
    changes = json.loads(command("diff", old, write(new), "--format", "json")[1])["changes"]
    assert [(change["action"], change["modules"]) for change in changes] == wanted
    assert not old.with_name(design_notes.NAME).exists()


def test_notes_are_recorded_and_outlast_the_generated_sections(write, command):
    notes = write("Mine, before.\r\n", design_notes.NAME)
    assert command("memory", write())[0] == 0
    command("diff", write(FILE, "old.yaml"), write(FILE + profile("[add, subtract]")), "--record")
    assert not design_notes.is_current(Subject.load(write(edited("Adds each", "Sums each"))))
    command("memory", write(edited("Adds each", "Sums each")))
    text = notes.read_bytes().decode()
    titles = re.findall(r"^## (\w+)", text, re.M)
    assert titles == ["Module", "Module", "Staged", "Revision", "Rejection"]
    assert len(re.findall(r", \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC\r\n", text)) == 2
    assert text.startswith("Mine, before.\r\n")
    assert all(
        part in text for part in ("Sums each", 'module_1 -->|"total"| module_2', "Merge module 1")
    )
    assert "Adds each" not in text


def test_users_text_stays_text_in_the_page(write):
    hostile = '"<b>|x] `<!-- End of the generated sections. -->` ```"'
    subject = Subject.load(
        write(edited("Adds each row.", hostile, "name: sum", f"name: {hostile}"))
    )
    text = design_notes.update(subject).read_text()
    assert "<b>" not in text
    assert text.count("```") == 2
    assert design_notes.is_current(subject)
