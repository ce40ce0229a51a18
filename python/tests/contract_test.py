"""A wrong contract names its BUILD file, its field and the fix."""

import dataclasses
import re

import pytest

from opwright.contract import ContractError, parse
from opwright.contract.aten import ANYTHING, Name
from opwright.contract.resolve import memory_order, result_shapes

# A contract as format version 1 stores it. Later releases must go on reading it.
VERSION_1 = {
    "format_version": 1,
    "name": "scale",
    "build_file": "ops/scale/BUILD.bazel",
    "kind": "rowwise",
    "schema": "(Tensor x, Tensor weight, float eps=1e-6, *, str mode='a') -> Tensor",
    "choices": {"mode": ["a", "b"]},
    "shapes": {"x": "[..., D]", "weight": "[D]", "return": "[..., D]"},
    "dtypes": ["float32", "float16"],
    "tolerance": {"ulps": 2, "reason": "it rounds"},
    "bench": [{"x": [4, 8], "mode": "b"}],
}


def test_version_1_reads_whole():
    contract = parse(VERSION_1)
    assert [(p.name, p.default, p.keyword_only) for p in contract.attributes] == [
        ("eps", 1e-6, False),
        ("mode", "a", True),
    ]
    assert contract.tolerance.ulps == {"float32": 2, "float16": 2}
    assert contract.bench[0].shapes == {"x": (4, 8), "weight": (8,)}
    assert (contract.target("py"), contract.file("kernel.c")) == (
        "//ops/scale:py",
        "ops/scale/kernel.c",
    )
    with pytest.raises(dataclasses.FrozenInstanceError):
        contract.name = "other"


def test_spacing_and_line_breaks_do_not_matter():
    loose = {
        "schema": ' ( Tensor  x,\r\n\tTensor weight , float eps = 1e-6,*,str mode="a", )->Tensor\n'
    }
    loose["shapes"] = {"x": " [...,D,]", "weight": "[ D ]\n", "return": "[ ... , D]"}
    assert parse(VERSION_1 | loose) == parse(VERSION_1)


def test_shapes_follow_from_expressions():
    shapes = {"x": "[..., D]", "weight": "[K]", "return": "[..., OUT, 2 if mode == 'b' else 1]"}
    contract = parse(
        VERSION_1
        | {"kind": "custom", "shapes": shapes, "define": {"OUT": "max(D - K, 0) // 2"}, "bench": []}
    )
    assert result_shapes(contract, {"x": (3, 10), "weight": (3,)}, {"mode": "b"}) == [(3, 3, 2)]


IMAGE = {
    "format_version": 1,
    "name": "tint",
    "build_file": "ops/tint/BUILD.bazel",
    "kind": "image",
    "schema": "(Tensor x, str to, float[2][3] matrix, int[*] pad=1, float[C] gain=2) -> Tensor",
    "choices": {"to": ["CHW", "NHWC"]},
    "shapes": {"x": "[H, W, C]", "return": "[H + pad[0], W, C]"},
    "dtypes": ["uint8", "float32"],
    "layouts": ["HWC", "NHWC", "HW"],
    "channels": [1, 3],
    "result_layout": "to",
    "requires": {
        "dtype == 'uint8' or pad[0] == 1": "only uint8 is padded by more",
        "all(0 < g < 9 for g in gain)": "gain is 0 to 9",
    },
}
TINT = {"to": "CHW", "matrix": [[1, 2, 3], [4, 5, 6]]}


def test_numbers_and_rows_stand_for_lists():
    arguments = parse(IMAGE).with_defaults({"x": None, **TINT})
    assert [arguments[name] for name in ("matrix", "pad", "gain")] == [
        (1, 2, 3, 4, 5, 6),
        (1,),
        (2,),
    ]


def test_a_result_may_have_a_layout_of_its_own():
    contract = parse(IMAGE)
    calls = [((5, 7, 3), "CHW"), ((1, 5, 7, 3), "CHW"), ((5, 7), "NHWC"), ((2, 5, 7, 3), "NHWC")]
    shapes = [result_shapes(contract, {"x": x}, TINT | {"to": to})[0] for x, to in calls]
    assert shapes == [(3, 6, 7), (3, 6, 7), (1, 6, 7, 1), (2, 6, 7, 3)]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"result_layout": "HW"}, "`HW` is no layout of a result"),
        ({"choices": {"to": ["CHW", "planar"]}}, "`planar` is no layout of a result"),
        ({"requires": {"dtype == 'int8'": "no"}}, "is no choice of `dtype`"),
        ({"bench": [TINT | {"x": [5, 7, 3], "pad": 2}]}, "breaks `requires` in float32"),
        ({"bench": [TINT | {"x": [5, 7, 3], "gain": [1, 2]}]}, "breaks `requires`"),
        ({"bench": [TINT | {"x": [5, 7, 3], "gain": [1, 2, 9]}]}, "breaks `requires`"),
        ({"requires": {"all(H > 0 for H in pad)": "no"}}, "`H` cannot name the items"),
        ({"requires": {"all(p > 0 for p in pad if p)": "no"}}, "is not supported"),
        ({"bench": [TINT | {"x": [2, 5, 7, 3]}]}, "CHW holds one image"),
        ({"bench": [TINT | {"x": [5, 7, 3], "as_list": True}]}, "give it a batch"),
    ],
)
def test_a_fault_of_an_image_contract_is_explained(change, words):
    with pytest.raises(ContractError, match=re.escape(words)):
        parse(IMAGE | change)


def with_result(pattern):
    return {"kind": "custom", "shapes": VERSION_1["shapes"] | {"return": pattern}}


def test_a_result_may_be_like_an_input():
    contract = parse(VERSION_1 | with_result("like(x, mode == 'a')"))
    shapes = {"x": (2, 3, 8), "weight": (8,)}
    assert [result_shapes(contract, shapes, {"mode": m}) for m in "ab"] == [[(2, 3, 8)], [(0,)]]


@pytest.mark.parametrize(
    ("shape", "strides", "order"),
    [
        ((2, 3, 4, 5), (60, 1, 15, 3), [0, 2, 3, 1]),
        ((1, 3, 4, 5), (1, 1, 15, 3), [0, 2, 3, 1]),
        ((2, 3, 4), (0, 1, -3), [0, 2, 1]),
        ((2, 3), (1, 1), [0, 1]),
    ],
)
def test_the_order_in_memory_ignores_strides_that_say_nothing(shape, strides, order):
    assert memory_order(shape, strides) == order


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"dtype": []}, "dtype", "did you mean `dtypes`?"),
        ({"format_version": 2}, "format_version", "upgrade Opwright"),
        ({"name": "Scale"}, "name", "lower-case"),
        ({"name": "for"}, "name", "reserved"),
        ({"kind": "rows"}, "kind", "did you mean `rowwise`?"),
        ({"dtypes": ["float"]}, "dtypes", "did you mean `float"),
        ({"dtypes": "float32"}, "dtypes", "write a list"),
        ({"dtypes": []}, "dtypes", "missing or empty"),
        ({"dtypes": ["int8"]}, "dtypes", "not floating"),
        ({"cuda_dtypes": ["float64"]}, "cuda_dtypes", "float32, float16"),
        ({"schema": "Tensor x"}, "schema", "an arrow"),
        ({"schema": "(Tensr x) -> Tensor"}, "schema", "did you mean `Tensor`?"),
        ({"schema": "(Tensor x, int x) -> Tensor"}, "schema", "named twice"),
        ({"schema": "(Tensor x, int n=0.5) -> Tensor"}, "schema", "a literal int"),
        ({"schema": "(Tensor x, int n=print(1)) -> Tensor"}, "schema", "a literal int"),
        ({"schema": "(Tensor x, int n=1, int m) -> Tensor"}, "schema", "reorder"),
        ({"schema": "(Tensor double) -> Tensor"}, "schema", "reserved"),
        ({"schema": "(Tensor x) -> (Tensor, Tensor)"}, "schema", "name several"),
        ({"choices": {}}, "choices", 'add choices = {"mode"'),
        ({"choices": {"mode": ["b"]}}, "choices", "the default of `mode`"),
        ({"choices": {"mode": ["a", '");']}}, "choices", "cannot name a C enumerator"),
        ({"shapes": {"x": "[..., D]", "return": "[..., D]"}}, "shapes", "`weight` has no shape"),
        ({"shapes": {"x": "[D, ...]", "weight": "[D]", "return": "[D]"}}, "shapes", "put it first"),
        (
            {"shapes": {"x": "[..., D]", "weight": "[D]", "return": "[..., E]"}},
            "shapes",
            "`E` is not defined",
        ),
        (
            {"shapes": {"x": "[..., D]", "weight": "[E]", "return": "[..., D]"}},
            "shapes",
            'kind = "custom"',
        ),
        ({"define": {"E": "D / 2"}}, "define", "not supported in an expression"),
        ({"define": {"E": "D * eps"}}, "define", "write one of type int"),
        ({"requires": {"eps // 2 > 0": ""}}, "requires", "write one of type int"),
        ({"define": {"E": "F", "F": "1"}}, "define", "`F` is not defined"),
        ({"define": {"E": "(" * 5000}}, "define", "keep it to 400"),
        ({"requires": {"__import__('os')": ""}}, "requires", "not supported"),
        ({"requires": {"D + 1": ""}}, "requires", "of type bool"),
        ({"requires": {"mode == 'c'": ""}}, "requires", "no choice of `mode`"),
        ({"tolerance": 2}, "tolerance", "write ulps("),
        ({"tolerance": {"ulps": 2, "reason": " "}}, "tolerance", "say where the error comes from"),
        ({"tolerance": {"ulps": -1, "reason": "r"}}, "tolerance", "a positive number"),
        ({"layouts": ["HWC"]}, "layouts", "only for image"),
        ({"axis": "eps"}, "axis", "no int argument"),
        ({"bench": [{"weight": [8]}]}, "bench", "it lacks `x`"),
        ({"bench": [{"x": [4, 8], "weight": [9]}]}, "bench", "`weight` is [9], and must be [8]"),
        ({"bench": [{"x": [4, 8], "mode": "c"}]}, "bench", "one of: a, b"),
        ({"brief": 3}, "brief", "write a string"),
        ({"autocast": "low"}, "autocast", "lower"),
        ({"lies_like": "x"}, "lies_like", "only for custom operators"),
        ({"lies_like": "eps", "kind": "custom"}, "lies_like", "x, weight"),
        (with_result("like(eps)"), "shapes", "x, weight"),
        (with_result("like(x, D)"), "shapes", "write one of type bool"),
        (with_result("like(x)") | {"kind": "rowwise"}, "shapes", 'use kind = "custom"'),
    ],
)
def test_a_fault_is_located(change, field, words):
    pattern = rf"(?s)^ops/scale/BUILD.bazel: op_library \"\w+\", field `{field}`: .*\n  Fix: "
    with pytest.raises(ContractError, match=pattern) as caught:
        parse(VERSION_1 | change)
    assert words in str(caught.value)


def aten_rule(text):
    (rule,) = parse(VERSION_1 | {"aten": [text]}).aten
    return rule


FOLD = {"kind": "reduction", "axis": "dim", "schema": "(Tensor x, int dim) -> Tensor"}
COUNTED = {"shapes": {"x": "[N]", "return": "[K]"}, "at_most": {"K": "N"}}


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"schema": "(Tensor[] x) -> Tensor"}, "schema"),
        ({"schema": "(Tensor x, Scalar s) -> Tensor"}, "schema"),
        ({"schema": "(Tensor x, Generator? g=None) -> Tensor"}, "schema"),
        ({"schema": "(Tensor(a) x) -> Tensor(a)"}, "schema"),
        ({"schema": "(Tensor x, Tensor(a!)? y) -> Tensor"}, "schema"),
        (FOLD | {"dtypes": ["int8"]}, "dtypes"),
        (FOLD | {"schema": "(Tensor x, int dim, int s) -> Tensor", "seed": "s"}, "seed"),
        (COUNTED | {"shapes": {"x": "[N]", "return": "[2, K]"}}, "at_most"),
        (COUNTED | {"at_most": {"K": "N", "L": "N"}}, "at_most"),
        (COUNTED | {"aten": ["nonzero"]}, "aten"),
    ],
)
def test_what_is_not_supported_is_called_so(change, field):
    plain = {
        "format_version": 1,
        "name": "f",
        "schema": "(Tensor x) -> Tensor",
        "dtypes": ["int32"],
    }
    with pytest.raises(ContractError, match=f"(?s)field `{field}`.*not supported.*Fix"):
        parse(plain | change)


def test_a_bare_aten_name_passes_tensors_in_order_and_the_rest_by_name():
    bare, full = aten_rule("f.Tensor"), aten_rule("f.Tensor(x, weight, eps=eps, mode=mode)")
    assert dataclasses.replace(bare, text=full.text) == full
    assert (bare.operator, bare.overload) == ("f", "Tensor")


def test_an_aten_rule_reads_whole():
    rule = aten_rule("f(c, [_], a,\n b, n=-1) -> scale(a, b, mode='b') + c if dtype == 'float32'")
    assert rule.positional == (Name("c"), (ANYTHING,), Name("a"), Name("b"))
    assert rule.keywords == {"n": -1}
    assert rule.arguments == {"x": Name("a"), "weight": Name("b"), "mode": "b"}
    assert (rule.addend, rule.condition.text) == (Name("c"), "dtype == 'float32'")


@pytest.mark.parametrize(
    ("change", "operators"),
    [
        ({}, []),
        ({"reference": "torch.nn.functional.silu"}, ["silu"]),
        ({"reference": "torch.tanh"}, ["tanh"]),
        ({"reference": "torch.tanh", "aten": []}, []),
        ({"reference": "torch.tanh", "aten": ["sin"]}, ["sin"]),
        ({"reference": "torch.tanh(x) * weight"}, []),
        ({"reference": "the derivative of torch.tanh"}, []),
    ],
)
def test_a_reference_that_is_one_torch_function_implies_a_rule(change, operators):
    assert [rule.operator for rule in parse(VERSION_1 | change).aten] == operators


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("f(x, weight", "does not parse"),
        ("aten.f", "with no namespace"),
        ("torch.ops.aten.f(x, weight)", "with no namespace"),
        ("f(x, weight, __import__('os'))", "cannot be an argument"),
        ("f(x, *weight)", "cannot be an argument"),
        ("f(x, **weight)", "name each once"),
        ("f(x, wieght)", "did you mean `weight`?"),
        ("f(x)", "nothing gives `weight`"),
        ("f(x, x, weight)", "has `x` twice"),
        ("f(a, b, c) -> scale(a, b)", "`c` is not used"),
        ("f(a, _) -> scale(a, _)", "the ATen call has no `_`"),
        ("f(a, b) -> other(a, b)", "write `scale(...)`"),
        ("f(a, b, c) -> scale(a, b) * c", "no call of this operator"),
        ("f(a, b) -> scale(a, b, 1, 'a')", "too many arguments"),
        ("f(a, b) -> scale(a, b, x=a)", "too many arguments"),
        ("f(a) -> scale(a, 2)", "`weight` cannot be 2"),
        ("f(a, b) -> scale(a, b, mode='c')", "use one of: a, b"),
        ("f if alpha == 1", "`alpha` is not defined"),
        ("f if eps", "write one of type bool"),
        ("f" + "(" * 5000, "keep it to 400"),
    ],
)
def test_a_fault_of_an_aten_rule_is_explained(text, words):
    with pytest.raises(ContractError, match="field `aten`") as caught:
        aten_rule(text)
    assert words in str(caught.value)


def test_any_value_in_any_field_parses_or_is_a_contract_error():
    from opwright.contract.parse import FIELDS

    values = [
        None,
        True,
        0,
        1.5,
        "",
        "x",
        [],
        [[]],
        [None],
        ["x"],
        {},
        {"x": 1},
        {"x": []},
        {"x": {}},
        [{}],
        [{"x": "y"}],
    ]
    faults = 0
    for field in FIELDS:
        for value in values:
            try:
                parse(VERSION_1 | {field: value})
            except ContractError as error:
                faults += bool(re.search(r"Fix: \w", str(error)))
    assert faults > len(FIELDS) * len(values) / 2
