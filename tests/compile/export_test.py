"""export_c and `opwright export`: the folder is built and called as a user would."""

import ctypes
import itertools
import json
import re
import shutil
import signal
import sys
import threading
import types
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._pytree import tree_leaves
from transformers import DynamicCache
from transformers.modeling_outputs import BaseModelOutput

import opwright
from opwright import cli
from opwright.compiler import index as ix
from opwright.export import memory, names, publish
from opwright.export.errors import ExportError
from opwright.export.sources import Sources
from opwright.registry import entries
from tests.compile import exported
from tests.compile.exported import Model, command, garbage, make, pool_of

# The optimiser takes most of the time, and only the first model needs to show that it does no harm.
QUICK, STRICT = "CFLAGS=-Og", "CFLAGS=-Wall"
ops = torch.ops.opwright


class Function(nn.Module):
    def __init__(self, function, **weights):
        super().__init__()
        self.function = function
        for name, weight in weights.items():
            self.register_buffer(name, weight)

    def forward(self, *args):
        return self.function(*args, *self.buffers())


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU())
        self.words, self.qkv = nn.Embedding(50, 32), nn.Linear(32, 96)
        self.norm, self.head = nn.LayerNorm(32), nn.Linear(32, 50)
        self.head.weight = self.words.weight
        self.stem[1].running_mean.normal_()

    def forward(self, image, tokens):
        x = self.words(tokens) + self.stem(image).mean((2, 3))[:, None]
        q, k, v = self.qkv(x).unflatten(-1, (3, 2, 16)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        hidden = self.norm(x + mixed.transpose(1, 2).flatten(2))
        return BaseModelOutput(self.head(hidden), hidden_states=(hidden.transpose(0, 2),))


def net_inputs(batch, length):
    return torch.randn(batch, 32, 16, 16), torch.randint(50, (batch, length))


def export_net(folder, seed, **options):
    torch.manual_seed(seed)
    net, batch = Net().eval(), Dim("batch", max=4)
    shapes = {"image": {0: batch}, "tokens": {0: batch, 1: Dim("length", max=300)}}
    given = dict(zip(("image", "tokens"), net_inputs(2, 20), strict=True))
    opwright.export_c(net, dict(reversed(given.items())), folder, "net", shapes, **options)
    return net


def products(a, b, weight):
    """With the kernels that take scratch memory, a derived size, and sizes as numbers."""
    ends = a[:, 3] / a.shape[1] ** 0.5
    ends += a.sort(0).values[:, 0]
    return a @ b, ops.rms_norm(a.t().contiguous().t(), weight), ops.gelu(b.t()), ends, b.shape[1]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("exports")


@pytest.fixture(scope="module")
def eager(root):
    return export_net(root / "a net", 0)


@pytest.fixture(scope="module")
def library(root, eager):
    """Both models. The second goes through the command, and is moved before it is built."""
    rows, half = Dim("rows", max=1200), Dim("half", min=2, max=1100)
    module = Function(products, weight=torch.randn(600))
    shapes = (({0: rows}, {1: 2 * half + 1}),)
    given = (torch.randn(600, 5).t(), torch.randn(600, 9))
    torch.export.save(torch.export.export(module, given, dynamic_shapes=shapes), root / "m.pt2")
    options = ["-o", str(root / "$(new)/'it'"), "--trust-size-one"]
    assert cli.main(["export", str(root / "m.pt2"), *options]) == 0
    (root / "$(new)/'it'").rename(root / "other")
    make(root / "a net", STRICT)
    make(root / "other", QUICK)
    return exported.linked(root / "both.so", root / "a net", root / "other"), module


@pytest.fixture(scope="module")
def net(root, library):
    return Model(library[0], root / "a net", "net")


@pytest.fixture(scope="module")
def other(root, library):
    return Model(library[0], root / "other", "model")


def agrees(model, module, sizes, inputs, pool=None):
    with torch.no_grad():
        wanted = list(map(torch.as_tensor, tree_leaves(module(*inputs))))
    found = model.results(sizes, inputs, wanted, pool)
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=2e-4)
    return found


def test_make_check_passes(net, other):
    assert "PASSED" in make(net.folder, STRICT, "check")
    assert "PASSED" in make(other.folder, QUICK, "check")


@pytest.mark.skipif(
    not (shutil.which("aarch64-linux-gnu-gcc") and shutil.which("qemu-aarch64")),
    reason="needs aarch64-linux-gnu-gcc and qemu-aarch64",
)
def test_make_check_passes_on_arm(root, eager):
    flags = ["CC=aarch64-linux-gnu-gcc", "LDFLAGS=-static", "RUN=qemu-aarch64", "BUILD=arm"]
    assert "PASSED" in make(root / "a net", QUICK, *flags, "check")
    assert "net_ow_layer_kernels_neon" in command("nm", root / "a net/arm/check").stdout


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang")
def test_make_check_passes_with_clang(root, eager):
    assert "PASSED" in make(root / "a net", "CC=clang", "CFLAGS=-O0", "BUILD=clang", "check")


def test_other_values_load_and_fail_the_check(net, tmp_path):
    export_net(tmp_path, 1, trust_size_one=True)
    done = command(net.folder / "build/check", tmp_path / "net.weights", net.folder / "net.example")
    assert done.returncode == 1
    assert "FAILED" in done.stdout


def solved(x, weight):
    return torch.linalg.solve(weight, x)


def test_the_check_knows_eagers_own_rounding(tmp_path):
    """With the Hilbert matrix, eager's float32 keeps about two digits."""
    torch.manual_seed(0)
    x, weight = torch.randn(6, 20), 1 / (torch.arange(6.0) + torch.arange(1, 7)[:, None])
    opwright.export_c(Function(solved, weight=weight), x, tmp_path / "right")
    flags = ["-s", "-C", tmp_path / "right", "CFLAGS=-O0", "ISA=baseline", "check"]
    assert "as close to a float64 run as eager is\nPASSED" in make(*flags[2:])
    for tolerance, verdict in [("1e-4", "FAILED"), ("9", "PASSED"), ("a b", 'tolerance is "a b"')]:
        assert verdict in command("make", *flags, f"TOLERANCE={tolerance}").stdout

    weight[3, 2] *= 1.001
    opwright.export_c(Function(solved, weight=weight), x, tmp_path / "wrong")
    files = (tmp_path / "wrong/model.weights", tmp_path / "right/model.example")
    assert "FAILED" in command(tmp_path / "right/build/check", *files).stdout


def test_float64_does_not_excuse_a_graph_that_eager_does_not_run(tmp_path):
    opwright.export_c(
        lambda x: x * (3 if torch.compiler.is_exporting() else 2), torch.randn(9), tmp_path
    )
    flags = ["CFLAGS=-O0", "ISA=baseline", "check"]
    assert "FAILED" in command("make", "-s", "-C", tmp_path, *flags).stdout


def test_the_header_describes_the_model(net, other):
    for line in (
        "const int64_t *tokens;  // int64 [batch, length]",
        "float *last_hidden_state;  // float32 [batch, length, 50]",
        "float *hidden_states_0;  // float32 [32, length, batch]",
        "int64_t length;  // 1 to 300",
    ):
        assert line in net.header
    assert net.macro("WEIGHTS_BYTES") == [len(net.file)]
    assert net.macro("OUTPUT_LAST_HIDDEN_STATE_ELEMENTS") == [4 * 300 * 50]
    for language in ("c -std=c11", "c++"):
        headers = ("-include", net.folder / "net.h", other.folder / "model.h")
        done = command("cc", "-pedantic-errors", "-fsyntax-only", "-x", *language.split(), *headers)
        assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(("batch", "length"), [(1, 1), (4, 2), (3, 12), (1, 13), (4, 300)])
def test_any_size_within_the_bounds(net, eager, batch, length):
    inputs, pool = net_inputs(batch, length), pool_of(3)
    alone = agrees(net, eager, (batch, length), inputs)
    shared = agrees(net, eager, (batch, length), inputs, pool)
    assert all(map(torch.equal, alone, shared))
    assert 1 < max(pool.counts) <= 3
    assert net.workspace((batch, length), 3) <= net.most_workspace(3)


@pytest.mark.parametrize(("rows", "half"), [(1, 2), (4, 1100), (1152, 255), (1200, 1100)])
@pytest.mark.parametrize("threads", [1, 5])
def test_products_fit_the_workspace(other, library, rows, half, threads):
    inputs = torch.randn(rows, 600), torch.randn(600, 2 * half + 1) / 10
    agrees(other, library[1], (rows, half), inputs, pool_of(threads))


def test_calls_share_a_model(net, eager):
    inputs = [net_inputs(4, 300 - k) for k in range(2)]
    wanted = [agrees(net, eager, (4, 300 - k), inputs[k]) for k in range(2)]
    same = []

    def repeat(k):
        for _ in range(10):
            found = net.results((4, 300 - k), inputs[k], wanted[k])
            same.append(all(map(torch.equal, found, wanted[k])))

    exported.side_by_side(2, repeat)
    assert same == [True] * 20


def test_bad_calls_are_refused(net, eager):
    image, tokens = net_inputs(2, 8)
    outputs = agrees(net, eager, (2, 8), [image, tokens])
    roomy = garbage(net.most_workspace())
    idle = exported.Pool(2, exported.Pool._fields_[1][1](lambda *_: None))
    for changes, status, message in [
        ({"sizes": (5, 8)}, exported.BAD_ARGUMENT, "batch is 5; supported: 1 to 4"),
        ({"sizes": (2, 0)}, exported.BAD_ARGUMENT, "length is 0"),
        ({"inputs": [image, None]}, exported.BAD_ARGUMENT, "the input tokens is NULL"),
        ({"inputs": [garbage(10**5), tokens]}, exported.BAD_ARGUMENT, "not aligned"),
        ({"outputs": [image, outputs[1]]}, exported.BAD_ARGUMENT, "overlaps the input image"),
        ({"memory": garbage(len(net.memory))}, exported.BAD_ARGUMENT, "load it first"),
        ({"pool": exported.Pool(0)}, exported.BAD_ARGUMENT, "0 threads"),
        ({"pool": idle}, exported.BAD_ARGUMENT, "without calling"),
        ({"workspace": garbage(net.workspace((2, 8)) - 1)}, exported.TOO_LITTLE_MEMORY, "needs"),
        ({"inputs": [image, tokens + 50]}, exported.BAD_INPUT, "out of bounds"),
    ]:
        call = {"sizes": (2, 8), "inputs": [image, tokens], "outputs": outputs, "workspace": roomy}
        assert net.run(**call | changes) == status, message
        assert message in net.error()
    agrees(net, eager, (2, 8), [image, tokens])


def test_bad_weights_are_refused(net, other):
    def changed(at):
        return net.file[:at] + bytes([net.file[at] ^ 2]) + net.file[at + 1 :]

    for contents, message in [
        (b"", "truncated"),
        (net.file[:-1], "truncated"),
        (net.file + b"\0", "too long"),
        (other.file, "another model"),
        ((net.folder / "net.example").read_bytes(), "no weights file"),
        (changed(8), "version 3"),
        (changed(16), "damaged"),
        (changed(len(net.file) // 2), "damaged"),
    ]:
        assert net.load(contents, garbage(len(net.memory))) == exported.BAD_WEIGHTS
        assert message in net.error()
    assert net.load(net.file, garbage(len(net.memory) - 1)) == exported.TOO_LITTLE_MEMORY


def test_the_library_keeps_to_itself(net, other):
    allowed = r"_*(mem(cmp|cpy|move|set)|str(cmp|cpy|len)|v?snprintf|(sig)?(set|long)jmp)(_chk)?"
    allowed += r"|(fmin|fmax|fma|pow|sqrt)f?|__(tls_get_addr|stack_chk_\w+|aarch64_\w+)|_GLOBAL_\w+"
    for model in (net, other):
        listed = command("nm", "-g", model.folder / f"build/lib{model.name}.a").stdout
        symbols = re.findall(r"^[\da-f ]{16} \w (\S+)$", listed, re.MULTILINE)
        foreign = {name for name in symbols if not name.startswith(f"{model.name}_")}
        assert "memcpy" in foreign
        assert not {name for name in foreign if not re.fullmatch(allowed, name)}


def test_nothing_is_allocated(net, tmp_path):
    """Not within the C library either, nor for an error's message."""
    watched, build = tmp_path / "watched", net.folder / "build"
    parts = [Path(__file__).with_name("allocations.c"), build / "src/check.o", build / "libnet.a"]
    wrapped = "-Wl,--wrap=net_load,--wrap=net_run"
    done = command("cc", f"-I{net.folder}", *parts, wrapped, "-lm", "-o", watched)
    assert done.returncode == 0, done.stdout
    (tmp_path / "short").write_bytes(net.file[:-1])
    for weights, calls in [(net.folder / "net.weights", 3), (tmp_path / "short", 1)]:
        printed = command(watched, weights, net.folder / "net.example").stdout
        assert re.findall(r"(\d+) allocations within", printed) == ["0"] * calls
        assert int(re.search(r"(\d+) allocations before", printed)[1]) > 0


def test_only_what_is_used_is_copied(net, other):
    for model, operators in [(net, {"attention"}), (other, {"rms_norm"})]:
        kernels = {path.name for path in model.folder.glob("operators/*/*float*.c")}
        assert kernels == {f"{name}.float32.c" for name in operators}
    assert not list(net.folder.glob("runtime/gemm/**/*.c"))
    assert not (other.folder / "runtime/conv").exists()
    assert not (other.folder / "runtime/image").exists()
    assert not list(other.folder.glob("runtime/gemm/**/*float64*.c"))


def test_a_model_without_sizes_or_weights(tmp_path):
    def function(x, same, flag, scale, unused):
        functional.dropout(torch.rand_like(x))  # a draw that nothing uses is no obstacle
        return {"*/ #": x, "int": (same * scale).half(), "": None, "Int": flag.logical_not()}

    x = torch.randn(3, 5)
    given = (x, x, x > 0, 2.5, torch.zeros(0))
    opwright.export_c(function, given, tmp_path, "Check")
    assert "PASSED" in make(tmp_path, QUICK, "ISA=baseline", "check")
    model = Model(exported.linked(tmp_path / "lib.so", tmp_path), tmp_path, "Check")
    y, wanted = torch.randn(3, 5), [x, x.half(), x > 0]
    found = model.results((), [x, y, x > 0, None], wanted)
    torch.testing.assert_close(found, [x, (y * 2.5).half(), x <= 0])
    assert 'ISA is "sse"' in command("make", "-C", tmp_path, "ISA=sse").stdout
    assert "-ffast-math" in command("make", "-s", "-C", tmp_path, "CFLAGS=-Ofast").stdout


def test_a_solver_raises_as_in_torch(tmp_path):
    opwright.export_c(torch.linalg.inv, torch.eye(3) + 1, tmp_path)
    assert "PASSED" in make(tmp_path, QUICK, "ISA=baseline", "check")
    model = Model(exported.linked(tmp_path / "lib.so", tmp_path), tmp_path, "model")
    assert model.run((), [torch.ones(3, 3)], [torch.empty(3, 3)]) == exported.BAD_INPUT
    assert "singular" in model.error()


def test_bytes_are_resized_as_in_eager(tmp_path):
    def function(x):
        with torch.no_grad():
            scaled = functional.interpolate(x, scale_factor=(1.7, 0.6), mode="bicubic")
        # The image driver must copy this view to scratch memory.
        flipped = ops.flip(x[0, 0].t(), "horizontal")
        return scaled, functional.interpolate(x, (7, 40), mode="bilinear"), flipped

    x = torch.randint(256, (2, 3, 23, 31), dtype=torch.uint8)
    program = torch.export.export(Function(function), (x,))
    before = str(program)
    opwright.export_c(program, None, tmp_path)
    assert "PASSED" in make(tmp_path, "CFLAGS=-O0", "ISA=baseline", "check")
    assert str(program) == before


def test_the_fused_encoder_layer_has_eagers_dtype_under_autocast(tmp_path):
    layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True).eval()
    x, shapes = torch.randn(2, 5, 16), ({1: Dim("length", min=2, max=9)},)
    with torch.autocast("cpu", torch.bfloat16):
        opwright.export_c(layer, x, tmp_path, "model", shapes)
    assert "*output;  // bfloat16 [2, length, 16]" in (tmp_path / "model.h").read_text()


def test_a_kernel_that_takes_scratch_memory_must_bound_it(tmp_path, monkeypatch):
    without_bounds = types.SimpleNamespace(**vars(ctypes) | {"CDLL": lambda path: None})
    monkeypatch.setattr("opwright.export.memory.ctypes", without_bounds)
    x = torch.randn(4, 4)
    with pytest.raises(ExportError, match=r"matmul_backward takes scratch memory.* no scratch\.c"):
        opwright.export_c(lambda x: ops.matmul_backward(x, x, x), x, tmp_path)
    opwright.export_c(lambda x: ops.crop(x, 1, 1, [2, 2]), x, tmp_path)


def test_every_operator_has_a_bound():
    exportable = [name for name, entry in entries().items() if not entry.contract.counted]
    for name in filter(Sources([]).takes_scratch, exportable):
        assert hasattr(ctypes.CDLL(entries()[name].folder / "cpu.so"), f"ow_scratch_of_{name}")


def test_a_chain_of_views_may_outgrow_pythons_stack(tmp_path):
    def function(x):
        for _ in range(sys.getrecursionlimit() // 5):
            x = x.t()
        return x + 1

    assert (opwright.export_c(function, torch.ones(2, 3), tmp_path) / "model.h").exists()


def test_memory_around_a_scatter_is_not_read(tmp_path):
    def function(x, y):
        return x[1:3].slice_scatter(y, 0, 0, 1).as_strided((4,), (1,), 0) + 1

    with pytest.raises(ExportError, match="as_strided reads the memory around"):
        opwright.export_c(function, (torch.randn(6), torch.randn(1)), tmp_path)


def test_a_cache_goes_in_and_out(tmp_path):
    def function(x, cache):
        cache.update(x, x + 1, 0)
        return cache

    x = torch.ones(1, 2, 3, 4)
    cache = DynamicCache([(x, -x)])
    header = opwright.export_c(function, (x + 1, cache), tmp_path) / "model.h"
    assert "float *value_cache_0;  // float32 [1, 2, 6, 4]" in header.read_text()
    assert cache.get_seq_length() == 3


def test_what_tracing_assumed_is_checked(tmp_path):
    module = Function(lambda x: x[1] + 1 if x.shape[1] % 2 else -x[1])
    shapes = (({0: Dim("rows", max=8), 1: Dim.DYNAMIC(max=9)},),)
    program = torch.export.export(module, (torch.randn(3, 5),), dynamic_shapes=shapes)
    torch.export.save(program, tmp_path / "m.pt2")
    folder = opwright.export_c(torch.export.load(tmp_path / "m.pt2"), None, tmp_path / "out")
    make(folder, QUICK)
    model = Model(exported.linked(tmp_path / "lib.so", folder), folder, "model")
    agrees(model, module, (2, 7), [torch.randn(2, 7)])
    for sizes, message in [((2, 6), "must satisfy"), ((1, 7), "supported: 2 to 8")]:
        assert model.workspace(sizes) == 0
        assert message in model.error()


def test_a_row_that_is_written_must_exist(tmp_path):
    shapes = ({0: Dim("rows", max=8)}, None)
    given = (torch.randn(3, 5), torch.randn(5))
    opwright.export_c(lambda x, row: x.select_scatter(row, 0, 1), given, tmp_path, "model", shapes)
    make(tmp_path, QUICK, "ISA=baseline")
    model = Model(exported.linked(tmp_path / "lib.so", tmp_path), tmp_path, "model")
    assert model.workspace((1,)) == 0
    assert "supported: 2 to 8" in model.error()


def centred(x):
    return x - x.mean(1, keepdim=True) if x.shape[1] > 1 else x


def test_a_size_that_tracing_assumed_away_is_refused(tmp_path):
    def function(x, y):
        a, b = y.shape
        if (a == 1 and b == 1) or (a == 1 and b > 5):
            y = y + 1
        return centred(x), y.sum(0) / max(a, 2)

    shapes = ({1: Dim("length", max=8)}, {0: Dim("a", max=8), 1: Dim("b", max=8)})
    opwright.export_c(function, (torch.randn(1, 3), torch.randn(2, 3)), tmp_path, "model", shapes)
    make(tmp_path, "CFLAGS=-O0", "ISA=baseline")
    model = Model(exported.linked(tmp_path / "lib.so", tmp_path), tmp_path, "model")
    given = [torch.tensor([[7.0]]), torch.ones(2, 2)]
    outputs, roomy = [torch.empty(1, 1), torch.empty(2)], garbage(model.most_workspace())
    assert model.run((1, 2, 2), given, outputs, workspace=roomy) == exported.BAD_ARGUMENT
    assert "length is 1; supported: 2 to 8, since tracing at 1 gives another graph" in model.error()
    for a, b in itertools.product(range(1, 9), repeat=2):
        if a == 1 and (b == 1 or b > 5):
            assert model.workspace((2, a, b)) == 0
        else:
            agrees(model, function, (2, a, b), [torch.randn(1, 2), torch.randn(a, b)])


def checked(x):
    assert x.shape[0] > 1
    return -x


def in_a_block(x):
    with torch.no_grad():
        y = x * (2 if x.shape[0] == 1 else 3)
    return y + 1


def written(x):
    a, b = torch.zeros(2), torch.zeros(2)
    views = a[None], b[None]
    a += x[0]
    return views[0] if x.shape[0] > 1 else views[1]


def attended(x, keys):
    q, k = x[None, None], keys[None, None]
    return functional.scaled_dot_product_attention(q, k, k, is_causal=bool(x.shape[0] > 1))


AT_ONE = {
    "a branch that the example does not show": (
        2,
        lambda x: x if x.shape[0] > 1 else x.clamp(max=99),
    ),
    "another constant": (2, lambda x: x + torch.tensor([0.0, 1e-9 if x.shape[0] == 1 else 0.0])),
    "an assertion": (2, checked),
    "a block": (2, in_a_block),
    "other memory": (2, written),
    "a squeeze": (2, lambda x: x.squeeze(0).softmax(0)),
    "a slice that is cut short": (2, lambda x: x[:2].mean(0)),
    "one query of many keys": (2, lambda x: attended(x, torch.ones(3, 2).cumsum(0))),
    "one query of one key": (1, lambda x: attended(x, x)),
    "views and numbers": (1, lambda x: x.t().contiguous()[:, -1:] * x.shape[0] ** -0.5),
    "indices of rows": (1, lambda x: x[torch.arange(x.shape[0]).flip(0)]),
}


@pytest.mark.parametrize("case", AT_ONE)
def test_a_size_of_one_is_kept_only_where_it_is_right(tmp_path, case):
    least, function = AT_ONE[case]
    opwright.export_c(function, torch.randn(3, 2), tmp_path, "m", ({0: Dim("rows", max=8)},))
    assert f"#define M_MIN_ROWS {least}\n" in (tmp_path / "m.h").read_text()


def test_a_program_alone_does_not_show_what_happens_at_one(tmp_path):
    shapes = (({1: Dim("length", max=8)},),)
    program = torch.export.export(Function(centred), (torch.randn(1, 3),), dynamic_shapes=shapes)
    header = (opwright.export_c(program, None, tmp_path) / "model.h").read_text()
    assert re.search(r"2 to 8, since .* trust_size_one", header)
    with pytest.raises(ExportError, match="is 1 in the example; supported: 2 to 8"):
        opwright.export_c(program, torch.ones(1, 1), tmp_path)


def test_a_derived_size_does_not_take_its_roots_name(tmp_path):
    n = Dim("n", min=2, max=8)
    given, shapes = (torch.randn(1, 4), torch.randn(1, 3)), ({1: n}, {1: n - 1})
    opwright.export_c(lambda x, y: (-x, centred(y)), given, tmp_path, "m", shapes)
    assert "int64_t y_dim1;  // 2 to 7, since" in (tmp_path / "m.h").read_text()


def test_complex_tensors_are_pairs_and_a_transform_has_its_memory(tmp_path):
    def function(wave, z, turns, total):
        spectrum = torch.stft(wave[0], 40, 16, window=torch.hann_window(40), return_complex=True)
        total += z * turns
        return spectrum.abs() ** 2, torch.fft.rfft(wave, norm="ortho") * total[0]

    z = torch.randn(3, dtype=torch.complex64)
    module = Function(function, turns=z.flip(0).conj(), total=torch.full_like(z, 1j))
    shapes = (({1: Dim.DYNAMIC(min=64, max=9000)}, None),)
    opwright.export_c(module, (torch.randn(17, 100), z), tmp_path, "m", shapes)
    assert "float32 [3, 2]" in (tmp_path / "m.h").read_text()
    make(tmp_path, "check", QUICK)
    model = opwright.load(tmp_path)
    for n in (64, 2039, 8999):
        wave = torch.randn(17, n)
        power, spectrum = module(wave, z)
        got = map(torch.from_numpy, model(wave.numpy(), torch.view_as_real(z).numpy()))
        wanted = power, torch.view_as_real(spectrum)
        torch.testing.assert_close(tuple(got), wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("function", "x", "message"),
    [
        (torch.sin, torch.ones(1, 4), "rows is 1 in the example, and a dynamic dimension needs"),
        (torch.sin, torch.ones(0, 4), "rows is 0 in the example"),
        (lambda x: x.view(12), torch.ones(3, 4), "works only if rows is 3"),
        (lambda x: x + 1 if x.size(0) > 2 else x, torch.ones(3, 4), r"only if .*rows.*Narrow Dim"),
        (torch.sin, TwoTensor(torch.ones(3, 4), torch.zeros(3, 4)), "TwoTensor, a tensor subclass"),
    ],
)
def test_what_torch_refuses_is_said_in_our_terms(tmp_path, function, x, message):
    shapes = None if isinstance(x, TwoTensor) else (({0: Dim("rows", max=8)},),)
    with pytest.raises(ExportError, match=message):
        opwright.export_c(Function(function), (x,), tmp_path / "out", "m", shapes)


def test_all_problems_are_named_and_nothing_is_written(tmp_path):
    def function(x, y, total, part):
        total += part
        return torch.rand_like(x), x.nonzero(), torch.linalg.inv(y), torch.linalg.eig(y)

    total = torch.ones(2)
    module, given = Function(function, total=total, part=total[:1]), (torch.randn(4), torch.eye(3))
    with pytest.raises(ExportError) as refusal:
        opwright.export_c(module, given, tmp_path / "a/b", "m", (({0: Dim("rows")}, None),))
    for part in ("rows has no upper", "total, which shares memory", "rand", "nonzero", "eig"):
        assert part in str(refusal.value)
    assert not list(tmp_path.iterdir())
    assert module.total.tolist() == [1, 1]


def test_training_mode_and_branches_on_data_are_refused(tmp_path):
    module, x = nn.Sequential(nn.BatchNorm1d(2), nn.Dropout()), torch.randn(3, 2)
    with pytest.raises(ExportError, match=r"(?s)running_mean.*bernoulli.*model\.eval"):
        opwright.export_c(module, x, tmp_path)
    with pytest.raises(ExportError, match=r"torch\.export cannot trace the model"):
        opwright.export_c(lambda x: x if x.sum() > 0 else -x, x, tmp_path)
    assert not list(tmp_path.iterdir())
    assert module.training
    assert module[0].num_batches_tracked == 0


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    program = torch.export.export(Function(torch.neg), (torch.ones(2),))
    folder = tmp_path / "out"
    folder.mkdir()
    (folder / "taken.h").write_text("mine")
    for place in (folder / "taken.h", folder / "taken.h/below"):
        with pytest.raises(ExportError, match=r"taken\.h is not a folder"):
            opwright.export_c(program, None, place)
    opwright.export_c(program, None, folder, "first")
    (folder / "src/mine.c").write_text("mine")
    before, moves, rename = contents(tmp_path), itertools.count(), Path.rename
    with pytest.raises(ExportError, match=r"files that no export wrote: taken\.h"):
        opwright.export_c(program, None, folder, "taken")

    def failing(source, target):
        if next(moves) == len(before):
            raise OSError("the disk is full")
        return rename(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", failing)
        with pytest.raises(OSError, match="the disk is full"):
            opwright.export_c(program, None, folder, "second")
    assert contents(tmp_path) == before
    opwright.export_c(program, None, folder, "second")
    assert {path.name for path in folder.glob("*.h")} == {"second.h", "taken.h"}
    assert (folder / "src/mine.c").read_text() == "mine"


def write(folder, mark, meanwhile=lambda: None):
    with publish.staged(folder) as fresh:
        (fresh / "src").mkdir()
        meanwhile()
        for name in (f"{mark}.h", *(f"src/{k}.c" for k in range(30))):
            (fresh / name).write_text(mark)


def marks(folder):
    """Of the listed files, which must be all that there is."""
    listed = json.loads((folder / "export.json").read_text())["files"]
    assert set(contents(folder)) == {folder / name for name in (*listed, "src", "export.json")}
    assert len(listed) == 31
    return {(folder / name).read_text() for name in listed}


def test_writers_take_turns(tmp_path):
    folder, alone, finished = tmp_path / "new/out", threading.Lock(), []

    def is_alone():
        assert alone.acquire(blocking=False)
        threading.Event().wait(0.01)
        alone.release()

    def writer(k):
        for _ in range(5):
            write(folder, f"m{k}", is_alone)
        finished.append(k)

    exported.side_by_side(4, writer)
    assert len(finished) == 4
    assert len(marks(folder)) == 1


KILLED = """
import itertools, os, pathlib, signal, sys, types
# The true module would import torch, which takes seconds.
sys.modules["opwright.export.errors"] = types.SimpleNamespace(ExportError=ValueError)
from opwright.export import publish

moves, rename = itertools.count(), pathlib.Path.rename

def fatal(source, target):
    if next(moves) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    return rename(source, target)

pathlib.Path.rename = fatal
with publish.staged(pathlib.Path(sys.argv[1])) as fresh:
    for name in ("a.h", "b.h"):
        (fresh / name).write_text("killed")
"""


@pytest.mark.parametrize(("is_new", "moves"), [(True, 0), (False, 9), (False, 32), (False, 34)])
def test_what_a_killed_writer_left_is_cleared(tmp_path, is_new, moves):
    folder = tmp_path / "out"
    if not is_new:
        write(folder, "first")
    done = command(sys.executable, "-c", KILLED, folder, moves)
    assert done.returncode == -signal.SIGKILL, done.stdout
    assert list(folder.glob(".opwright-export-*"))
    write(folder, "second")
    assert marks(folder) == {"second"}
    assert list(tmp_path.iterdir()) == [folder]


def test_a_users_hidden_files_are_not_cleared(tmp_path):
    mine = [tmp_path / name for name in ("out/.opwright-export-notes/a", "elsewhere/fresh/a")]
    for path in mine:
        path.parent.mkdir(parents=True)
        path.write_text("mine")
    (tmp_path / "out/.opwright-export-link").symlink_to(tmp_path / "elsewhere")
    write(tmp_path / "out", "first")
    assert [path.read_text() for path in mine] == ["mine"] * 2


def test_a_failed_writer_leaves_no_new_folder(tmp_path):
    with pytest.raises(ZeroDivisionError):
        write(tmp_path / "a/b", "first", lambda: 1 / 0)
    assert not list(tmp_path.iterdir())


def test_bad_arguments(tmp_path, capsys):
    module, x = Function(torch.neg), torch.ones(2)
    program = torch.export.export(module, (x,))
    for name in ("", "a b", "a\n", "../a", "1a", "$(id)", "ow_x", "é"):
        with pytest.raises(ValueError, match="the model's name"):
            opwright.export_c(module, (x,), tmp_path, name)
    with pytest.raises(TypeError, match="the model is a"):
        opwright.export_c("model.pt2", (x,), tmp_path)
    for given, message in [
        ((x[:1],), "is 1 in the example"),
        ((x.int(),), "float32"),
        ((), "args|arguments"),
    ]:
        with pytest.raises(ExportError, match=message):
            opwright.export_c(program, given, tmp_path)
    assert not list(tmp_path.iterdir())
    (tmp_path / "text.pt2").write_text("text")
    torch.save(x, tmp_path / "tensor.pt2")
    weight = torch.tensor([1.25, 7.5])
    torch.export.save(torch.export.export(Function(torch.mul, w=weight), (x,)), tmp_path / "m.pt2")
    whole, stored = (tmp_path / "m.pt2").read_bytes(), weight.numpy().tobytes()
    (tmp_path / "short.pt2").write_bytes(whole[:-100])
    (tmp_path / "damaged.pt2").write_bytes(whole.replace(stored, stored[::-1]))
    for file in ("none.pt2", "text.pt2", "tensor.pt2", "short.pt2", "damaged.pt2"):
        assert cli.main(["export", str(tmp_path / file), "-o", str(tmp_path / "out")]) == 2
        assert file in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


SYSTEM = """
    assert complex ctype dirent dlfcn errno fcntl fenv float inttypes limits locale math pthread
    setjmp signal stdarg stdatomic stdbool stddef stdint stdio stdlib string threads time unistd
"""


def test_no_name_hides_a_header(net, tmp_path):
    """Neither one that the export includes, at any depth, nor one of a usual program's."""
    program = tmp_path / "main.c"
    program.write_text("".join(f"#include <{name}.h>\n" for name in SYSTEM.split()))
    sources = [program, *net.folder.glob("src/*.c"), *net.folder.glob("runtime/**/*.c")]
    searched = re.findall(r"^ (/\S+)$", command("cc", "-E", "-v", program).stdout, re.MULTILINE)
    listed = command("cc", "-M", "-march=native", "-D_GNU_SOURCE", *sources).stdout.split()
    folders = {Path(folder).resolve() for folder in searched}
    headers = {path.stem for path in map(Path, listed) if path.parent.resolve() in folders}
    assert {"features", "stdio"} <= headers
    for name in (*headers, "atomic"):
        with pytest.raises(ValueError, match="the model's name"):
            names.check_model_name(name)


@pytest.mark.parametrize("name", ["int", "config", "src"])
def test_a_keyword_or_one_of_our_files_is_a_name(tmp_path, name):
    folder = opwright.export_c(torch.neg, torch.ones(2), tmp_path, name)
    headers = "".join(f"#include <{header}.h>\n" for header in (*SYSTEM.split(), name))
    (folder / "main.c").write_text(f"{headers}int main(void) {{ return {name.upper()}_OK; }}")
    done = command("cc", "-fsyntax-only", f"-I{folder}", folder / "main.c", *folder.glob("src/*.c"))
    assert done.returncode == 0, done.stdout


def test_fields_are_distinct_identifiers():
    given = ["for", "For", "0", "", "a.b", "a_b", "size_t", "ow_x"]
    wanted = ["for_", "for_2", "x_0", "x", "a_b", "a_b_2", "size_t_", "x_ow_x"]
    assert names.fields(given, "x") == wanted


def test_intervals_hold():
    a, b = ix.Symbol("a", 4), ix.Symbol("b", 4)
    x, y = a.index, b.index
    for size in (x * y - x, (x - 3) // 2 * y, x // y, ix.maximum(x, 9 - y) * (7 - x), x % 3):
        low, high = memory.interval({a: (1, 8), b: (2, 5)}, size)
        for values in itertools.product(range(1, 9), range(2, 6)):
            assert low <= ix.substitute(size, dict(zip((a, b), values, strict=True)).get) <= high
