"""Another wheel's operators, in both backends and in an export; and elementwise kernels, fused."""

import pytest
import torch
from torch.nn import functional

import opwright
from opwright import registry
from opwright._torch import register_foreign
from opwright.compiler import c_names
from opwright.export.errors import ExportError
from tests.compile.against_eager import check, compare, compiled
from tests.compile.exported import make

BACKENDS = ["opwright", "opwright_ref"]
NAMES = ["softmax", "shapes_pair", "shapes_leaky", "shapes_softsign", "dropout", "nms"]
NAMES += ["widened", "widened_bend", "widened_sign", "widened_toggle"]
acme, ours = torch.ops.acme, torch.ops.opwright


@pytest.fixture(scope="module", autouse=True)
def _wheel():
    """The same folders again, under another namespace, as opwright.extension would add them."""
    entries = [registry.Entry(name, registry.find(name).folder, "acme") for name in NAMES]
    entries += [
        registry.Entry("softmax_backward", registry.find("softmax_backward").folder, "acme")
    ]
    registry.FOREIGN.update({entry.key: entry for entry in entries})
    register_foreign(entries)
    yield
    registry.FOREIGN.clear()


def steps(function, *args):
    torch._dynamo.reset()
    return [fusion.name for fusion in opwright.explain(function, *args).fusions]


def strictly(function, backend):
    torch._dynamo.reset()
    return torch.compile(function, backend=backend, options={"fallback": False}, fullgraph=True)


def called(function, *args):
    with torch.profiler.profile() as profile:
        function(*args)
    return {event.name for event in profile.events()}


@pytest.mark.parametrize("backend", BACKENDS)
def test_they_are_no_fallback_and_have_their_gradients(backend):
    def function(x):
        return acme.softmax(x + x, 0), ours.softmax(x, 1)

    compare(strictly(function, backend), function, [torch.randn(5, 9, requires_grad=True)])


def test_generated_code_calls_each_by_its_own_name():
    found = steps(lambda x: ours.softmax(acme.softmax(x)), torch.randn(3, 4))
    assert found == ["acme::softmax", "softmax"]


def test_both_backends_follow_their_rules():
    def function(x):
        return torch.heaviside(functional.leaky_relu(x, 0.25), x)

    x = torch.randn(3, 8).round()
    assert steps(function, x) == ["acme::shapes_leaky", "acme::widened_sign"]
    assert "acme::shapes_leaky" not in steps(function, x[:, 1:])  # which its contract refuses
    fast = strictly(function, "opwright_ref")
    compare(fast, function, [x])
    assert {"acme::shapes_leaky", "acme::widened_sign"} <= called(fast, x)
    check(function, x)
    check(lambda x: functional.leaky_relu(x.t()), torch.randn(4, 6, requires_grad=True))


def chain(x, y):
    low, high = acme.shapes_pair(x * 2, y, x, 0.25, True)
    return acme.widened_bend(functional.softsign(low), high, side="high") - ours.widened_bend(x, y)


@pytest.mark.parametrize("dynamic", [False, True])
def test_elementwise_kernels_fuse_and_keep_their_bits(dynamic):
    for x, y in [(torch.randn(7, 37), torch.randn(37)), (torch.randn(9, 2).t(), torch.randn(2, 1))]:
        check(chain, x, y, dynamic=dynamic, rtol=0, atol=0, layouts=False)
    assert len(steps(chain, torch.randn(7, 37), torch.randn(37))) == 1


def test_a_fused_kernel_joins_a_reduction():
    def function(x):
        return acme.shapes_softsign(x).sum(1)

    check(function, torch.randn(5, 300))
    assert len(steps(function, torch.randn(5, 300))) == 1


@pytest.mark.parametrize(("dtype", "count"), [(torch.bfloat16, 1), (torch.float64, 3)])
def test_only_what_computes_in_float32_fuses(dtype, count):
    def function(x):
        return -acme.widened_bend(x.abs(), x, 0.3, "high")

    x = torch.randn(100, dtype=dtype)
    check(function, x, rtol=0, atol=0)
    assert len(steps(function, x)) == count


@pytest.mark.parametrize("backend", BACKENDS)
def test_written_arguments_counts_and_seeds(backend):
    def function(x, y, bits, boxes):
        _, before = acme.widened(x, y)
        acme.widened_toggle(bits[1])
        return before, acme.nms(boxes, y, 0.3), acme.dropout(y, 0.5, 7)

    corners = torch.rand(6, 2)
    boxes = torch.cat([corners, corners + 1], 1)
    given = [torch.randn(3, 6), torch.randn(6), torch.arange(12).int().view(3, 4), boxes]
    compare(strictly(function, backend), function, given)


def test_a_drawn_seed_is_eagers():
    def seeded(function):
        torch.manual_seed(3)
        return [function(torch.ones(99)) for _ in range(2)]

    def function(x):
        return acme.dropout(x, 0.5) + 1

    torch.testing.assert_close(seeded(compiled(function)), seeded(function))


def test_an_export_holds_namesakes_libraries_and_fused_kernels(tmp_path):
    def function(x):
        mixed = ours.softmax(acme.softmax(chain(x, x[0]), 0))
        return (
            mixed,
            torch.heaviside(x.round(), x),
            ours.widened_sign(x, x),
            acme.dropout(x, 0.5, 1),
        )

    opwright.export_c(function, torch.randn(4, 20), tmp_path)
    make(tmp_path, "check", "CFLAGS=-Og -Wall")
    folders = {path.name for path in tmp_path.glob("operators/[!_]*")}
    assert folders == {"softmax", "widened_sign"} | {
        f"acme__{name}" for name in ("softmax", "widened_sign", "dropout")
    }


def test_an_export_has_room_for_every_driver(tmp_path):
    def function(x, image):
        reduced = ours.sum(x.t(), 1), ours.argmax(x, 0), *ours.topk(x, 3, 0)
        blended = ours.composite(image, image.flip(0), image[..., 0])
        return *reduced, *ours.fused_add_rms_norm(x, x, x[0]), ours.histogram(blended[:, ::2])

    image = torch.randint(256, (300, 400, 3), dtype=torch.uint8)
    opwright.export_c(function, (torch.randn(3000, 70), image), tmp_path)
    make(tmp_path, "check", "CFLAGS=-O0 -Wall")


def test_an_export_names_a_wheel_without_sources(tmp_path, monkeypatch):
    for file in ("contract.json", "cpu.so"):
        (tmp_path / file).symlink_to(registry.find("softmax").folder / file)
    monkeypatch.setitem(
        registry.FOREIGN, "acme::softmax", registry.Entry("softmax", tmp_path, "acme")
    )
    with pytest.raises(ExportError, match="acme::softmax has no source"):
        opwright.export_c(acme.softmax, torch.ones(2), tmp_path / "out")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("static const float a = M_PI, b[2] = {1, INFINITY};", "a b"),
        ("typedef struct s { int member; } t; enum e { A = B, C };", "s t e A C"),
        ("typedef float (*f)(float x); OW_KERNEL t g(t y) { int z = h(y); }", "f g"),
        ('#define A(x) x; \\\n b;\n// c;\n/* d; */ char e[] = "f;";', "A e"),
        ("#define MAKE(name) int name;\nMAKE(a);", None),
        ("#define JOIN(a) a##_f32", None),
    ],
)
def test_the_names_that_a_file_declares(text, names):
    assert c_names.declared(text) == (names and set(names.split()))
