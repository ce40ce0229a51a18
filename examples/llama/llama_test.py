"""opwright.patch and its example: the patched model against the original, on tiny random ones."""

import copy
import io
from unittest.mock import Mock

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

import opwright
from examples.llama import compare, main
from opwright import ops
from opwright.patching import functions

TOKENS = torch.randint(3, 97, (3, 21), generator=torch.Generator().manual_seed(0))
_REAL = torch.arange(21, 0, -1) <= torch.tensor([[21], [5], [12]])
BATCHES = {
    "one": {"input_ids": TOKENS[:1], "attention_mask": torch.ones(1, 21, dtype=torch.long)},
    "even": {"input_ids": TOKENS, "attention_mask": torch.ones_like(TOKENS)},
    "left-padded": {"input_ids": TOKENS * _REAL, "attention_mask": _REAL.long()},
    "right-padded": {"input_ids": TOKENS * _REAL.flip(1), "attention_mask": _REAL.flip(1).long()},
}


def tiny(family="llama", **settings):
    """Its weights are large enough for attention to be far from uniform, and none is 0 or 1."""
    torch.manual_seed(0)
    sizes = {"vocab_size": 97, "hidden_size": 48, "intermediate_size": 80, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 16}
    tokens = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": None}
    config = AutoConfig.for_model(family, **sizes, **heads, **tokens, **settings)
    model = AutoModelForCausalLM.from_config(config).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.15 * torch.randn_like(parameter)
    return model


def pair(*family, **settings):
    theirs = tiny(*family, **settings)
    return opwright.patch(copy.deepcopy(theirs)), theirs


def assert_same_step(ours, theirs, batch):
    torch.testing.assert_close(*(compare.training_step(model, batch) for model in (ours, theirs)))
    worst, name = compare.worst_gradient(ours, theirs)
    assert worst < 1e-5, name


def operators_in_a_step(model):
    with torch.profiler.profile() as profile:
        compare.training_step(model, BATCHES["left-padded"])
    return {event.name for event in profile.events()}


def test_every_operator_is_put_in_that_model_alone(capsys):
    theirs = tiny()
    ours = opwright.patch(type(theirs)(theirs.config))  # they share a config
    said = "attention in 2, matmul in 15, rms_norm in 5, rope in 2, swiglu in 2"
    assert said in capsys.readouterr().err
    assert list(ours.state_dict()) == list(theirs.state_dict())
    ours, theirs = map(operators_in_a_step, (ours, theirs))
    for name in ("matmul", "rms_norm", "rope", "attention", "swiglu"):
        assert f"opwright::{name}" in ours - theirs
    replaced = {"linear", "rsqrt", "neg", "scaled_dot_product_attention", "silu"}
    assert {f"aten::{name}" for name in replaced} <= theirs - ours


def test_a_copy_runs_on_its_own_weights():
    ours, theirs = pair()
    file = io.BytesIO()
    torch.save(ours, file)
    file.seek(0)
    copies = [copy.deepcopy(ours), torch.load(file, weights_only=False)]
    for parameter in ours.parameters():
        parameter.data.zero_()
    for model in copies:
        assert_same_step(model, theirs, BATCHES["left-padded"])
        assert "opwright::rope" in operators_in_a_step(model)


def test_it_compiles_as_one_graph():
    ours, theirs = pair()
    with torch.no_grad():
        found = torch.compile(ours, backend="eager", fullgraph=True)(TOKENS, use_cache=False)
        torch.testing.assert_close(found.logits, theirs(TOKENS).logits, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize("batch", ["one", "even", "left-padded"])
def test_generation_gives_the_same_tokens(batch, cache):
    options = {"cache_implementation": cache, "disable_compile": True}
    found, wanted = (compare.generate(model, BATCHES[batch], 12, **options) for model in pair())
    assert len(wanted.unique()) > 4
    assert torch.equal(found, wanted)


def test_several_tokens_may_follow_a_cache():
    ours, theirs = pair()
    with torch.no_grad():
        cache = ours(TOKENS[:, :13]).cache
        found = ours(TOKENS[:, 13:], cache=cache).logits
        torch.testing.assert_close(found, theirs(TOKENS).logits[:, 13:], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("batch", BATCHES)
def test_a_training_step_gives_the_same_gradients(batch):
    assert_same_step(*pair(), BATCHES[batch])


ALL = "attention rms_norm rope swiglu"
BIASED = {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True}
HYBRID = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 16,
    "mlp_only_layers": [0, 1],
}


@pytest.mark.parametrize(
    ("family", "settings", "operators"),
    [
        ("llama", BIASED, ALL),
        ("llama", {"hidden_act": "gelu"}, "attention rms_norm rope"),
        ("mistral", {"sliding_window": 7}, ALL),
        ("qwen2", {}, ALL),
        ("qwen3", {}, ALL),
        ("phi3", {}, ALL),  # one layer for the gate and up
        ("gemma", {}, "attention rms_norm rope"),
        ("gemma2", {"attn_logit_softcapping": 1.0}, "rms_norm rope"),
        ("cohere", {}, "attention layer_norm swiglu"),  # it rotates neighbours
        ("gpt2", {}, "attention layer_norm"),
        ("qwen3_next", HYBRID, "attention gated_delta_rule rms_norm rope swiglu"),
    ],
)
def test_each_family(family, settings, operators, capsys, monkeypatch):
    ours, theirs = pair(family, **settings)
    batch, said = BATCHES["left-padded"], capsys.readouterr().err
    for name in [*ALL.split(), "layer_norm", "gated_delta_rule"]:
        monkeypatch.setattr(ops, name, Mock(wraps=getattr(ops, name)))
    found = compare.generate(ours, batch, 8)
    called = {name for name, spy in vars(ops).items() if isinstance(spy, Mock) and spy.called}
    assert called == set(operators.split())
    assert all(f"{name} in" in said for name in operators.split())
    assert ("soft-capping" in said) == (family == "gemma2")
    assert torch.equal(found, compare.generate(theirs, batch, 8))
    assert_same_step(opwright.patch(ours), theirs, batch)
    assert "nothing to replace" in capsys.readouterr().err


def test_dropout_in_attention_still_happens():
    losses = []
    for model in pair(attention_dropout=0.5):
        torch.manual_seed(0)
        losses.append(compare.training_step(model.train(), BATCHES["even"]))
    torch.testing.assert_close(*losses)
    assert losses[0] != compare.training_step(model.eval(), BATCHES["even"])


class ClampedMLP(type(tiny().model.layers[0].mlp)):
    def forward(self, x):
        return self.down_proj(self.act_fn(self.gate_proj(x).clamp(max=7)) * self.up_proj(x))


class LateEpsilonRMSNorm(type(tiny().model.norm)):
    def forward(self, x):
        return self.weight * x / (x.pow(2).mean(-1, keepdim=True).sqrt() + self.variance_epsilon)


def test_a_module_that_computes_something_else_stays(capsys):
    opwright.patch(torch.nn.Sequential(ClampedMLP(tiny().config), LateEpsilonRMSNorm(48)))
    assert "put matmul in 3 of the modules" in capsys.readouterr().err
    with pytest.raises(TypeError, match="the model is a str"):
        opwright.patch("llama")


def test_under_autocast_it_is_as_close_to_float32_as_torch_is():
    exact, batch, errors = tiny(), BATCHES["left-padded"], []
    compare.training_step(exact, batch)
    for model in pair():
        with torch.autocast("cpu", torch.bfloat16):
            output = model(**batch, labels=TOKENS)
            assert (output.logits.dtype, output.loss.dtype) == (torch.bfloat16, torch.float32)
            assert compare.generate(model, batch, 3).shape == (3, 3)
            compare.training_step(model, batch)
        errors.append(compare.worst_gradient(model, exact)[0])
    assert 1e-4 < errors[0] < 1.5 * errors[1] < 0.5


def _without_gradient(x, weight, eps, right=ops.rms_norm):
    return right(x, weight, eps) + (x - x.detach())


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (None, "training step"),
        ((functions, "_rotated", lambda x, *_: x), "tokens, DIFFERENT"),
        ((ops, "rms_norm", _without_gradient), "are DIFFERENT"),
    ],
)
def test_the_example_exits_with_1_on_a_difference(monkeypatch, capsys, fault, words):
    def faulty(model):
        opwright.patch(model)
        if fault:
            monkeypatch.setattr(*fault)
        return model

    monkeypatch.setattr(main, "_from_config", lambda: (tiny(), None))
    monkeypatch.setattr(main, "patch", faulty)
    assert main.main(["--from-config", "--tokens=8", "--length=8", "--turns=1"]) == bool(fault)
    assert words in capsys.readouterr().out
