"""What a warm cache skips, and that it never serves a graph that compiling would not give."""

import io
import sys
import threading

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.testing import assert_close

from opwright import progress, registry
from opwright.backends.generated import compilation, graph_key
from opwright.compiler import cache_folder
from opwright.frontend import preparation
from opwright.frontend.fallback import FallbackWarning
from tests.compile.against_eager import check, compare, compiled


@pytest.fixture
def work(monkeypatch, tmp_path):
    """With an empty cache. It returns what has been done since it was last called."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    done = []

    def watch(module, name, word):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: done.append(word) or function(*a, **k))

    watch(preparation, "compile_prepared", "trace")
    watch(compilation, "partition", "lower")
    return lambda: " ".join(done.pop(0) for _ in range(len(done)))


def r(*shape):
    return torch.randn(*shape)


def writing(x, state):
    state.add_(x.sum(0))
    return (x * state).t(), state


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        writing,
        lambda x, y: (x + torch.tensor([1.0, 2, 3, 4, 5, 6])).reshape(-1)[: y.shape[0] // 2 + 1],
        lambda x, y: torch.fft.fft(x * y),
    ],
)
def test_a_hit_neither_traces_nor_lowers(work, function, dynamic):
    for expected in ("trace lower", ""):
        check(function, r(4, 6), r(6), dynamic=dynamic)
        assert work() == expected


def test_a_hit_guards_and_reports_its_writes(work):
    for _ in range(2):
        fast, state = compiled(writing), r(6)
        assert fast(r(4, 6), state)[1] is state
        assert state._version == 1
    work()
    x = r(4, 6)
    compare(fast, writing, (x, x[1]))
    assert work() == "trace lower"


def test_a_hit_reads_the_weights_of_its_own_model(work):
    for expected in ("trace lower", ""):
        model, x = nn.Sequential(nn.Conv2d(8, 16, 3), nn.ReLU()), r(1, 8, 6, 6)
        with torch.no_grad():
            assert_close(compiled(model, pack_weights=True)(x), model(x))
        assert work() == expected


def test_a_training_graph_is_traced_again_and_not_lowered(work):
    def function(x):
        return (x.sin() * torch.tensor(constant)).softmax(0)

    for last, is_lowered in [(3.0, True), (3.0, False), (4.0, True)]:
        constant = [1.0, 2.0, last]
        check(function, r(4, 3).requires_grad_())
        assert set(work().split()) == ({"trace", "lower"} if is_lowered else {"trace"})


def test_a_hit_announces_its_fallbacks(work):
    def function(x):
        return x.to(torch.complex64).prod().abs()

    for expected in ("trace lower", ""):
        with pytest.warns(FallbackWarning, match="prod"):
            compiled(function, fallback=True)(r(3))
        assert work() == expected
    with pytest.raises(Exception, match="cannot run these operators"):
        compiled(function)(r(3))


def test_a_hit_keeps_the_guards_that_tracing_added(work):
    def function(x, slope):
        return F.leaky_relu(x, slope)

    check(function, r(9), 0.5, dynamic=True)
    assert work() == "trace lower"
    fast = compiled(function, dynamic=True)
    compare(fast, function, (r(11), 0.5))
    assert work() == ""
    compare(fast, function, (r(11), 0.25))


def test_a_size_that_breaks_an_assumption_misses(work, monkeypatch):
    lower = compilation.partition

    def assuming(aten, *choices):
        size = aten.graph.find_nodes(op="placeholder")[0].meta["val"]
        bool(size % 2 == 0)
        return lower(aten, *choices)

    monkeypatch.setattr(compilation, "partition", assuming)
    check(torch.sin, r(8), dynamic=True)
    work()
    fast = compiled(torch.sin, dynamic=True)
    for size, expected in [(10, ""), (12, ""), (11, "trace lower")]:
        compare(fast, torch.sin, (r(size),))
        assert work() == expected
    check(torch.sin, r(10), dynamic=True)
    assert work() == "trace lower"


def attend(x):
    return F.scaled_dot_product_attention(x, x, x) @ x.mT


@pytest.mark.parametrize(
    "setting",
    [
        lambda: torch.autocast("cpu"),
        torch.inference_mode,
        lambda: sdpa_kernel(SDPBackend.MATH),
        lambda: torch._functorch.config.patch(cse=False),
    ],
)
def test_a_setting_is_in_the_key(work, setting):
    x = r(1, 2, 4, 8)
    compiled(attend)(x)
    work()
    with setting():
        assert compiled(attend)(x).dtype == attend(x).dtype
    assert work() == "trace lower"


def test_graphs_that_differ_a_little_have_different_keys(work):
    x = torch.arange(6).view(2, 3)
    for factor in (1, True, 1.0, 0.0, -0.0):
        (got,), (wanted,) = check(lambda x, factor=factor: x * factor, x)
        assert torch.equal(got.signbit(), wanted.signbit())
        assert work() == "trace lower"
    for given in (x.int(), x.t().contiguous().t(), x[:1]):
        check(lambda x: x * 1, given)
        assert work() == "trace lower"
    for shape in [(3,), (1, 3)]:
        check(lambda x: torch.ops.aten.squeeze_.default(x) + 1, r(*shape))


def test_a_users_function_is_traced_each_time(work):
    factor = [2]

    @torch.compiler.allow_in_graph
    def scaled(x):
        return x * factor[0]

    for factor[0] in (2, 3):
        check(lambda x: scaled(x) + 1, r(3))


def test_a_users_kernel_for_an_operator_of_torch_is_traced(work):
    check(torch.special.expit, r(3))
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("special_expit", lambda x: x + 1, "AutogradCPU")
        work()
        compiled(torch.special.expit)(r(3))
        assert work().startswith("trace")


def test_a_changed_source_misses(work, monkeypatch, tmp_path):
    folder = tmp_path / "package"
    folder.mkdir()
    monkeypatch.setattr(graph_key, "_sources", graph_key._sources.__wrapped__)
    monkeypatch.setattr(registry, "PACKAGE", folder)
    for text, expected in [("a", "trace lower"), ("a", ""), ("b", "trace lower")]:
        (folder / "lowering.py").write_text(text)
        check(torch.cos, r(3))
        assert work() == expected


@pytest.mark.parametrize("name", ["data", "library.so"])
def test_a_damaged_or_evicted_entry_is_compiled_again(work, name):
    check(torch.cos, r(3))
    (file,) = cache_folder.prepare().glob(f"*/{name}")
    kept = file.read_bytes()
    file.unlink()
    file.write_bytes(kept[:-1])
    for expected in ("trace lower trace lower", ""):
        check(torch.cos, r(3))
        assert work() == expected


def test_dynamic_floats_are_traced_once(work):
    check(
        nn.Sequential(nn.LayerNorm(6), nn.LeakyReLU()).requires_grad_(False), r(4, 6), dynamic=True
    )
    assert work() == "trace lower"


@pytest.mark.parametrize("is_terminal", [False, True])
def test_only_a_terminal_shows_progress(monkeypatch, is_terminal):
    shown = threading.Event()

    class Screen(io.StringIO):
        def isatty(self):
            return is_terminal

        def write(self, text):
            if "opwright: Second" in text:
                shown.set()
            return super().write(text)

    monkeypatch.setattr(sys, "stderr", Screen())
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.001)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.001)
    with progress.stage("First"), progress.stage("Second"):
        assert shown.wait(60 if is_terminal else 0.2) == is_terminal
    assert not sys.stderr.getvalue().rstrip("\r").rpartition("\r")[2].strip()
