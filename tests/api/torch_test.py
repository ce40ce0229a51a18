"""Whatever torch can do to a call, it gives the right answer or an error."""

import dataclasses
import re
from types import SimpleNamespace

import pytest
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

from opwright import _streams, ops, registry
from opwright._torch import routing

torch.manual_seed(0)
X, WEIGHT = torch.randn(3, 8), torch.randn(8)


def test_a_lazily_negated_tensor_is_resolved():
    negated = torch.complex(X, X).conj().imag
    assert negated.is_neg()
    assert torch.equal(ops.add(negated, X), torch.zeros(3, 8))


@pytest.mark.parametrize(("theirs", "copied"), [(None, True), (7, True), (_streams.LEGACY, False)])
def test_the_dispatcher_gets_a_copy_of_a_cuda_array_on_another_stream(monkeypatch, theirs, copied):
    waits, shared = [], X.as_subclass(type("OnCuda", (torch.Tensor,), {"is_cuda": True}))
    stream = SimpleNamespace(cuda_stream=0, synchronize=lambda: waits.append(True))
    monkeypatch.setattr(routing, "from_dlpack", lambda _: shared)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: stream)
    monkeypatch.setattr(_streams, "current", lambda _: theirs)
    tensor = routing._as_tensor("add", "a", SimpleNamespace(__dlpack_device__=lambda: (2, 0)))
    assert (tensor.data_ptr() != X.data_ptr(), bool(waits)) == (copied, copied)


def test_a_view_of_a_storage_without_memory_is_not_read():
    assert torch.equal(ops.add(torch._efficientzerotensor(3, 8)[1:], X[1:]), X[1:])
    freed = X.clone()[1:]
    freed.untyped_storage().resize_(0)
    with pytest.raises(TypeError, match="x has no strided memory"):
        ops.softmax(freed)


def test_channels_last_is_kept():
    x = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    assert ops.add(x, torch.ones(3, 1, 1)).stride() == x.stride()
    torch.library.opcheck(torch.ops.opwright.add.default, (x, torch.ones(3, 1, 1)))


def test_the_in_place_and_out_forms_pass_opcheck():
    torch.library.opcheck(torch.ops.opwright.add_.default, (X.clone(), X))
    torch.library.opcheck(torch.ops.opwright.softmax.out, (X,), {"out": torch.empty_like(X)})


@pytest.mark.parametrize("mode", ["eager", "dispatcher", "meta", "fake"])
def test_the_message_is_the_same_by_every_route(mode):
    function = ops.rms_norm if mode != "dispatcher" else torch.ops.opwright.rms_norm
    context = {"meta": torch.device("meta"), "fake": FakeTensorMode()}.get(mode, torch.no_grad())
    message = "rms_norm: weight has shape [7]; expected [D] with D = 8"
    with context, pytest.raises(ValueError, match=re.escape(message)):
        function(torch.ones(3, 8), torch.ones(7))


@pytest.mark.parametrize("odd", [X.to_sparse(), X.to(torch.complex64), X.to(torch.float8_e5m2)])
def test_other_kinds_of_tensor_are_refused(odd):
    with pytest.raises(TypeError, match="softmax: x "):
        ops.softmax(odd)


def test_a_wrong_out_is_refused_when_a_gradient_is_wanted_too():
    with pytest.raises(ValueError, match=re.escape("out has shape [2, 3, 8]")):
        ops.rms_norm(X.clone().requires_grad_(), WEIGHT, out=torch.empty(2, 3, 8))


def test_a_meta_tensor_beside_a_real_one_is_refused():
    with pytest.raises(ValueError, match="weight is on meta, but x is not"):
        ops.rms_norm(X, WEIGHT.to("meta"))


def test_an_array_may_join_a_call_that_wants_a_gradient():
    weight = torch.nn.Parameter(WEIGHT.clone())
    flipped = X.numpy()[:, ::-1]
    assert torch.equal(ops.rms_norm(flipped, weight), ops.rms_norm(X.flip(1), weight))
    with pytest.raises(TypeError, match="out must be a torch tensor"):
        ops.rms_norm(X, weight, out=flipped.copy())


def test_gradients_equal_torchs():
    inputs = X.double().requires_grad_(), WEIGHT.double().requires_grad_()
    assert torch.autograd.gradcheck(ops.rms_norm, inputs)
    empty = torch.zeros(0, 8, requires_grad=True)
    weight = torch.nn.Parameter(WEIGHT.clone())
    ops.rms_norm(empty, weight).sum().backward()
    assert weight.grad.tolist() == [0] * 8


def test_a_gradient_that_does_not_exist_is_an_error():
    image = torch.rand(4, 4, 3, requires_grad=True)
    compiled = torch.compile(ops.resize, fullgraph=True, backend="aot_eager")
    for resize in (ops.resize, compiled):
        result = resize(image, (2, 2))
        assert result.requires_grad
        with pytest.raises(NotImplementedError, match="resize: there is no gradient for x"):
            result.sum().backward()
    (first,) = torch.autograd.grad(
        ops.rms_norm(x := X.clone().requires_grad_(), WEIGHT).sum(), x, create_graph=True
    )
    with pytest.raises(NotImplementedError, match="rms_norm_backward: there is no gradient"):
        first.sum().backward()


def test_forward_mode_is_an_error_and_not_a_zero():
    with pytest.raises(NotImplementedError, match="forward-mode"):
        torch.func.jvp(ops.softmax, (X,), (X,))
    with (
        torch.autograd.forward_ad.dual_level(),
        pytest.raises(NotImplementedError, match="forward-mode"),
    ):
        ops.softmax(torch.autograd.forward_ad.make_dual(X, X))


def test_torch_func_maps_and_says_that_it_cannot_differentiate():
    assert torch.equal(torch.func.vmap(ops.softmax)(X), ops.softmax(X))
    with pytest.raises(NotImplementedError, match=r"use torch\.autograd"):
        torch.func.grad(lambda x: ops.rms_norm(x, WEIGHT).sum())(X)


def test_a_constant_may_be_computed_inside_grad():
    w = torch.ones(8)
    assert torch.func.grad(lambda r: (r * ops.add(w, w)).sum())(w).tolist() == [2] * 8


ARRAY = X.numpy()
IMAGES = [torch.rand(4, 5, 3), torch.rand(6, 4, 3)]
PARAMETER = torch.nn.Parameter(WEIGHT.clone())
CONSTANTS = {
    "like its input": lambda: ops.add(X, X),
    "of another shape": lambda: ops.matmul(X, X.T),
    "of a view with an offset": lambda: ops.softmax((X * 2)[1:]),
    "of a parameter": lambda: ops.rms_norm(X, PARAMETER),
    "of an array": lambda: torch.as_tensor(ops.softmax(ARRAY)),
    "into out": lambda: ops.add(X, X, out=torch.empty(3, 8)),
    "in place": lambda: ops.add_(X.clone(), X),
    "a list": lambda: torch.stack(ops.resize(IMAGES, (2, 2))),
    "a stacked list": lambda: ops.preprocess(IMAGES, 4, 2, [0.5] * 3, [0.5] * 3, max_value=1),
}
TRANSFORMS = {
    "grad": torch.func.grad,
    "jacrev": torch.func.jacrev,
    "jacfwd": torch.func.jacfwd,
    "hessian": torch.func.hessian,
    "jvp": lambda f: lambda r: torch.func.jvp(f, (r,), (r,)),
    "vmap": lambda f: lambda r: torch.func.vmap(f)(r.expand(2, *r.shape)),
    "vmap of grad": lambda f: lambda r: torch.func.vmap(torch.func.grad(f))(r.expand(2, *r.shape)),
    "functionalize": torch.func.functionalize,
    "linearize": lambda f: lambda r: torch.func.linearize(f, r)[1](r),
}


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_every_transform_takes_a_result_for_the_constant_that_it_is(transform):
    for name, compute in CONSTANTS.items():
        known = compute()
        r = torch.rand(known.shape)
        wanted = TRANSFORMS[transform](lambda r, known=known: (r * r * known).sum())(r)
        found = TRANSFORMS[transform](lambda r, compute=compute: (r * r * compute()).sum())(r)
        torch.testing.assert_close(found, wanted, rtol=0, atol=0, msg=name)


def test_writing_to_a_saved_tensor_is_noticed():
    saved = X.clone()
    product = torch.nn.Parameter(X.clone()) * saved
    ops.add_(saved, X)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.sum().backward()


def test_tracers_see_the_operator():
    assert "opwright.softmax" in make_fx(lambda x: ops.softmax(x))(X).code
    traced = torch.jit.trace(lambda x: ops.softmax(x), X)
    assert torch.equal(traced(2 * X), ops.softmax(2 * X))


def test_export_keeps_a_dimension_dynamic():
    class Model(torch.nn.Module):
        def forward(self, x):
            return ops.resize(x, (x.shape[0] * 2, 5))

    height = torch.export.Dim("height", min=2, max=999)
    program = torch.export.export(Model(), (torch.rand(4, 6, 3),), dynamic_shapes=({0: height},))
    assert program.module()(torch.rand(9, 6, 3)).shape == (18, 5, 3)


def test_inductor_compiles_all_forms_in_one_graph():
    def block(x, total, out):
        ops.add_(total, ops.rms_norm(x.T.contiguous().T, WEIGHT))
        ops.softmax(total, 0, out=out)
        return ops.resize(out, (5, 4), "bicubic")

    results = []
    for function in (block, torch.compile(block, fullgraph=True)):
        total, out = torch.ones(3, 8), torch.empty(3, 8)
        results.append((function(X, total, out), total, out))
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_a_backward_operator_that_does_not_fit_is_named():
    forward = registry.entries()["softmax"].contract
    with pytest.raises(ValueError, match="softmax has nothing to pass as `weight`"):
        registry.wiring_of(dataclasses.replace(forward, backward="rms_norm_backward"))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("width", "groups", "taps", "stride"),
    [
        (8, 9, (3, 3), 1),
        (4, 21, (3, 3), 2),
        (2, 8, (2, 3), 1),
        (1, 70, (7, 7), 2),
        (1, 17, (1, 11), 1),
    ],
)
def test_narrow_groups_of_a_planar_image(dtype, width, groups, taps, stride):
    """In several boxes and panels. Small integers make every order of a sum exact."""
    generator, channels = torch.Generator().manual_seed(0), width * groups
    shapes = [(2, channels, 45, 77), (channels, width, *taps), (channels,)]
    given = [
        torch.randint(-3, 4, s, generator=generator).to(dtype).requires_grad_() for s in shapes
    ]
    settings = {"stride": (stride, stride), "padding": (1, 2), "groups": groups}
    got, wanted = ops.conv2d(*given, **settings), torch.conv2d(*given, **settings)
    assert torch.equal(got, wanted)
    gradients = [torch.autograd.grad(y, given[0], wanted.detach() % 3)[0] for y in (got, wanted)]
    assert torch.equal(*gradients)
