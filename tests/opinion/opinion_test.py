"""SPEC-opinion finds mistakes that a kernel and its reference share, and passes right operators."""

import re
from dataclasses import dataclass, replace

import pytest

from opwright.contract import ContractError
from opwright.findings import GAP, NOT_APPLICABLE, PASS
from tests.opinion import drafts
from tools.gate.opinion import hearing
from tools.gate.rules import opinion

ROWS = {"kind": "rowwise", "shapes": {"x": "[..., D]", "return": "[..., D]"}}
UNARY = {"kind": "elementwise", "schema": "(Tensor x) -> Tensor"}
IMAGE = {
    "kind": "image",
    "dtypes": ["uint8"],
    "layouts": ["HWC", "NCHW"],
    "channels": [3],
    "shapes": {"x": "[H, W, C]", "return": "[H, W, C]"},
    "requires": {"min(H, W) >= 2": "it is too small"},
}


@dataclass
class Draft:
    fields: dict
    reference: str
    peers: str
    shared: str = ""

    def edited(self, file, old, new):
        assert old in getattr(self, file)
        return replace(self, **{file: getattr(self, file).replace(old, new)})

    def given(self, **fields):
        return replace(self, fields=self.fields | fields)


# Its peer computes in float32, as models do.
NORM = Draft(
    ROWS | {"schema": "(Tensor x) -> Tensor"},
    """
def reference(x):
    centred = x - x.sum(-1, keepdims=True) / x.shape[-1]
    return centred / np.sqrt((centred**2).sum(-1, keepdims=True) / x.shape[-1] + 1e-6)
""",
    """
def torch_eager(x):
    wide = x.float()
    variance = wide.square().mean(-1, keepdim=True) - wide.mean(-1, keepdim=True) ** 2
    return ((wide - wide.mean(-1, keepdim=True)) * torch.rsqrt(variance + 1e-6)).to(x.dtype)
""",
)
GELU = Draft(
    {
        "kind": "elementwise",
        "schema": "(Tensor x, str approximate='none') -> Tensor",
        "choices": {"approximate": ["none", "tanh"]},
        "dtypes": ["bfloat16"],
    },
    """
def reference(x, approximate):
    if approximate == "tanh":
        return x / 2 * (1 + np.tanh(0.79788456 * (x + 0.044715 * x**3)))
    return x / 2 * np.vectorize(math.erfc)(-x / 2**0.5)
""",
    "def torch_eager(x, approximate): return F.gelu(x, approximate=approximate)",
)
# It is bit-exact, so its reference rounds the slope.
LEAKY = Draft(
    {"kind": "elementwise", "schema": "(Tensor x, float negative_slope=0.01) -> Tensor"},
    """
def reference(x, negative_slope):
    return np.where(x > 0, x, x * np.float32(negative_slope))
def arguments(rng):
    return {"negative_slope": float(rng.choice([0.01, 0.3]))}
""",
    "def torch_eager(x, negative_slope): return F.leaky_relu(x, negative_slope)",
)
BACKWARD = Draft(
    {
        "kind": "elementwise",
        "schema": "(Tensor grad, Tensor a, Tensor b) -> (Tensor grad_a, Tensor grad_b)",
    },
    """
def reference(grad, a, b):
    return tuple(np.broadcast_arrays(grad * b / np.cosh(a) ** 2, grad * np.tanh(a)))
""",
    "def torch_eager(grad, a, b): return grad * b * (1 - a.tanh() ** 2), grad * a.tanh()",
)
BLUR = Draft(
    IMAGE | {"schema": "(Tensor x) -> Tensor"},
    """
def reference(x):
    framed = np.pad(x.astype(int), [(1, 1), (1, 1), (0, 0)], "reflect")
    windows = np.lib.stride_tricks.sliding_window_view(framed, (3, 3), (0, 1))
    return ((windows.sum((3, 4)) + 4) // 9).astype(np.uint8)
""",
    """
from opwright.bench.images import arrays, as_nchw, from_nchw, on_each
def torch_eager(x, layout):
    framed = F.pad(as_nchw(x, layout).float(), (1, 1, 1, 1), "reflect")
    return from_nchw(F.avg_pool2d(framed, 3, 1).round().to(x.dtype), x, layout)
def opencv(x, layout):
    import cv2
    return on_each(lambda image: cv2.blur(image, (3, 3)), arrays(x, layout))
""",
)
BLUR_BY_OPENCV = BLUR.edited("peers", "def torch_eager", "def unused")
IN_A_CORNER = BLUR.edited(
    "peers", '1), "reflect")', '1), "circular" if 33 in x.shape else "reflect")'
)
SMALLEST = Draft(
    {
        "kind": "rowwise",
        "schema": "(Tensor x) -> (Tensor values, Tensor indices)",
        "shapes": {"x": "[..., D]", "values": "[...]", "indices": "[...]"},
        "tensor_dtypes": {"indices": "int64"},
        "requires": {"D > 0": "a row is empty"},
    },
    "def reference(x): return x.min(-1), x.argmin(-1)",
    "def torch_eager(x): return x.min(-1)",
)
LAST_OF_TIES = SMALLEST.edited(
    "reference", "x.argmin(-1)", "x.shape[-1] - 1 - x[..., ::-1].argmin(-1)"
)
SOFTPLUS = Draft(
    UNARY | {"dtypes": ["float64"], "reference": "torch.nn.functional.softplus"},
    "def reference(x): return np.logaddexp(0, x)",
    "def torch_eager(x): return torch.log(1 + x.exp())",
)
RELU = Draft(
    UNARY | {"reference": "torch.relu"},
    "def reference(x): return np.maximum(x, 0)",
    "def torch_eager(x): return torch.where(x > 0, x, 0)",
)
NO_TANH = GELU.edited("peers", "return F", "assert approximate == 'none', 'no tanh'; return F")


@pytest.fixture
def judged(tmp_path, monkeypatch):
    def judge(draft, apart=False):
        if not apart:  # which saves importing torch each time
            monkeypatch.setattr(opinion, "_hear", hearing.hear)
        drafts.write(
            tmp_path,
            draft.fields,
            reference=f"import math\nimport numpy as np\nLONGEST = 129\n{draft.reference}",
            peers=f"import torch\nimport torch.nn.functional as F\n{draft.peers}",
            shared=draft.shared,
        )
        return drafts.finding(tmp_path, "SPEC-opinion")

    return judge


RIGHT = {
    "a peer that would cancel in float32": NORM,
    "a short constant": GELU,
    "a scalar rounded to float32": LEAKY,
    "gradients of broadcast inputs": BACKWARD,
    "an image": BLUR,
    "an image, by OpenCV alone": BLUR_BY_OPENCV,
    "a peer that truncates, beside OpenCV": BLUR.edited("peers", ".round()", ""),
    "torch's own corner, beside the cited library": IN_A_CORNER.given(reference="OpenCV's blur"),
    "indices": SMALLEST,
    "a peer that overflows": SOFTPLUS,
    "a peer that drops NaN": RELU,
    "no peer but the cited function": replace(RELU, peers=""),
    "a function of NumPy": Draft(
        UNARY | {"reference": "numpy.square"}, "def reference(x): return x * x", ""
    ),
    "a citation that leaves the axis open": Draft(
        ROWS | {"schema": "(Tensor x) -> Tensor", "reference": "torch.nn.functional.normalize"},
        "def reference(x): return x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-12)",
        "def torch_eager(x): assert x.ndim < 3; return F.normalize(x, dim=-1)",
    ),
    "a step rounded on purpose": Draft(
        UNARY | {"dtypes": ["float16"]},
        "def reference(x): return np.tanh(x).astype(np.float16) * x",
        "def torch_eager(x): return x.tanh() * x",
    ),
    "a shared helper for one step": Draft(
        UNARY,
        "from .shared import cube\ndef reference(x): return np.tanh(cube(x)) + 1",
        "from .shared import cube\ndef torch_eager(x): return cube(x).tanh() + 1",
        "def cube(x): return x**3",
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_operator_needs_no_excuse(judged, name):
    found = judged(RIGHT[name])
    assert found.verdict == PASS, found.message


def mistake(draft, old, new):
    return draft.edited("reference", old, new)


WRONG = {
    "a sum for the mean": mistake(NORM, "True) / x.shape[-1] + 1e-6", "True) + 1e-6"),
    "eps outside the root": mistake(NORM, " + 1e-6)", ") / (1 + 1e-6 / np.std(x, -1)[..., None])"),
    "another eps": mistake(NORM, "1e-6", "2e-6"),
    "no eps": mistake(NORM, " + 1e-6", ""),
    "n - 1 for n": mistake(NORM, "x.shape[-1] + 1e-6", "max(x.shape[-1] - 1, 1) + 1e-6"),
    "tanh for erf": mistake(GELU, 'approximate == "tanh"', "True"),
    "a digit of one choice": mistake(GELU, "0.044715", "0.04475").given(dtypes=["float32"]),
    "an ignored argument": mistake(LEAKY, "float32(negative_slope)", "float32(0.01)"),
    "the second gradient": mistake(BACKWARD, "grad * np.tanh(a)", "grad * np.tanh(b)"),
    "another border": mistake(BLUR, '"reflect"', '"symmetric"'),
    "another border, by OpenCV alone": mistake(BLUR_BY_OPENCV, '"reflect"', '"edge"'),
    "a shift by one pixel": mistake(BLUR, "[(1, 1), (1, 1)", "[(1, 1), (2, 0)"),
    "torch's own corner, beside a library that is not cited": IN_A_CORNER,
    "a border that the cited library's peer shares": BLUR.edited(
        "peers", '"reflect"', '"replicate"'
    ).given(reference="OpenCV's blur"),
    "truncation": mistake(BLUR, " + 4", ""),
    "the last of equal values": LAST_OF_TIES,
    "a NaN that the cited function keeps": mistake(RELU, "maximum", "fmax"),
    "a mistake of the peer's too": Draft(
        ROWS | {"schema": "(Tensor x, float eps=1e-5) -> Tensor"},
        "def reference(x, eps): return x / np.sqrt((x * x).sum(-1, keepdims=True) + eps)",
        "def torch_eager(x, eps): return x / (x.square().sum(-1, True) + eps).sqrt()",
    ).given(reference="torch.nn.functional.rms_norm"),
    "a wrong peer": RELU.edited("peers", "x, 0)", "x, x / 100)"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_shared_mistake_is_a_gap(judged, name):
    found = judged(WRONG[name])
    assert (found.verdict, " disagrees: " in found.message) == (GAP, True), found.message
    assert "ops/draft/reference.py" in found.fix


@pytest.mark.parametrize(
    ("draft", "words"),
    [
        (replace(NORM, peers=""), "only 0 of .* has no peer"),
        (replace(NORM, peers="import absent"), "only 0 of .*No module named 'absent'"),
        (NORM.edited("peers", "wide = ", "assert x.shape[-1] < 5; wide = "), "only [1-9]"),
        (NORM.edited("peers", "1e-6", "torch.nan"), "only . of .*not finite"),
        (BACKWARD.edited("peers", ", grad * a.tanh()", ""), "gives no `grad_b`"),
        (
            NO_TANH.edited(
                "reference",
                "def reference",
                "def arguments(rng): return {'approximate': ['none', 'tanh'][rng.random() < 0.2]}\n"
                "def reference",
            ),
            "no case with approximate='tanh' .*no tanh",
        ),
        (
            LEAKY.edited("peers", "return", "assert negative_slope == 0.01; return").edited(
                "reference", "0.01, ", "0.01, " * 9
            ),
            "no case with any negative_slope but 0.01",
        ),
        (
            replace(
                NORM,
                peers="from .reference import reference\n"
                "def torch_eager(x): return torch.as_tensor(reference(x.numpy()))",
            ),
            "its answer from `reference` in reference.py",
        ),
        (
            Draft(
                UNARY,
                "from .shared import squash\ndef reference(x): return squash(x)",
                "from .shared import squash\ndef torch_eager(x): return squash(x).clone()",
                "def squash(x): return x / (1 + abs(x))",
            ),
            "its answer from `squash` in shared.py",
        ),
    ],
)
def test_a_peer_that_says_too_little_is_a_gap(judged, draft, words):
    found = judged(draft)
    assert found.verdict == GAP
    assert re.search(words, found.message, re.S), found.message


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return opwright.ops.softmax(x)", "loaded an operator's kernel"),
        ("os._exit(7)", "status 7"),
    ],
)
def test_a_peer_that_calls_the_kernel_or_crashes_is_a_gap(judged, body, words):
    reference = "def reference(x): return np.exp(x) / np.exp(x).sum(-1, keepdims=True)"
    peers = f"import opwright, os\ndef torch_eager(x): {body}"
    found = judged(Draft(NORM.fields, reference, peers), apart=True)
    assert (found.verdict, words in found.message) == (GAP, True), found.message


@pytest.mark.parametrize(
    ("draft", "exempt", "verdict"),
    [
        (WRONG["another eps"], "torch has none", NOT_APPLICABLE),
        (WRONG["another eps"], "TODO", GAP),
        (NO_TANH, {"approximate == 'tanh'": "torch has none"}, PASS),
        (WRONG["tanh for erf"], {"approximate == 'tanh'": "torch has none"}, GAP),
        (LAST_OF_TIES, {"result == 'indices'": "torch has none"}, PASS),
        (mistake(LAST_OF_TIES, "x.min", "x.max"), {"result == 'indices'": "torch has none"}, GAP),
        (WRONG["a wrong peer"], {"peer == 'eager'": "torch has none"}, PASS),
        (NORM, {"peer == 'eager'": "torch has none"}, GAP),
    ],
)
def test_an_exemption_covers_what_it_names_and_no_more(judged, draft, exempt, verdict):
    found = judged(draft.given(no_second_opinion=exempt))
    assert found.verdict == verdict, found.message
    assert verdict == GAP or "torch has none" in found.message


@pytest.mark.parametrize(
    ("exempt", "words"),
    [
        (True, "found True"),
        ({"approximate == 'tanh'": " "}, "has no reason"),
        ({"approximate == 'tan'": "why"}, "did you mean"),
        ({"peer == 'torch'": "why"}, "'eager'"),
        ({"mode == 1": "why"}, "`mode` is not defined"),
    ],
)
def test_a_wrong_exemption_is_refused(judged, exempt, words):
    with pytest.raises(ContractError, match=f"(?s)`no_second_opinion`.*{words}"):
        judged(GELU.given(no_second_opinion=exempt))
