"""The swapped model against the original, on tiny random ones. Nothing is downloaded."""

import copy

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from examples.llama import compare, main, swap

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
    return swap.swap(copy.deepcopy(theirs)), theirs


def assert_same_step(ours, theirs, batch):
    torch.testing.assert_close(*(compare.training_step(model, batch) for model in (ours, theirs)))
    worst, name = compare.worst_gradient(ours, theirs)
    assert worst < 1e-5, name


def operators_in_a_step(model):
    with torch.profiler.profile() as profile:
        compare.training_step(model, BATCHES["left-padded"])
    return {event.name for event in profile.events()}


def test_every_operator_is_swapped_in_that_model_alone():
    ours, theirs = map(operators_in_a_step, pair())
    for name in ("matmul", "rms_norm", "rope", "attention", "swiglu", "cross_entropy"):
        assert f"opwright::{name}" in ours - theirs
    replaced = {"linear", "rsqrt", "neg", "scaled_dot_product_attention", "silu", "log_softmax"}
    assert {f"aten::{name}" for name in replaced} <= theirs - ours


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


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("llama", {"attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True}),
        ("mistral", {"sliding_window": 7}),
        ("qwen2", {}),
        ("qwen3", {}),
    ],
)
def test_each_family(family, settings):
    ours, theirs = pair(family, **settings)
    batch = BATCHES["left-padded"]
    assert torch.equal(compare.generate(ours, batch, 8), compare.generate(theirs, batch, 8))
    assert_same_step(swap.swap(ours), theirs, batch)


def test_the_loss_of_an_accumulated_batch():
    losses = (model(TOKENS, labels=TOKENS, num_items_in_batch=500).loss for model in pair())
    torch.testing.assert_close(*losses)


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


@pytest.mark.parametrize(("family", "settings"), [("gemma", {}), ("llama", {"hidden_act": "gelu"})])
def test_a_model_that_computes_something_else_is_refused(family, settings):
    with pytest.raises(ValueError, match="supported: llama"):
        swap.swap(tiny(family, **settings))


@pytest.mark.parametrize(
    ("part", "fault", "words"),
    [
        (None, None, "training step"),
        ("_mark_tables", lambda _, inputs, tables: tables[::-1], "tokens, DIFFERENT"),
        (
            "_rms_norm",
            lambda self, x, right=swap._rms_norm: right(self, x) + x - x.detach(),
            "are DIFFERENT",
        ),
    ],
)
def test_the_program_exits_with_1_on_a_difference(monkeypatch, capsys, part, fault, words):
    monkeypatch.setattr(main, "_from_config", lambda: (tiny(), None))
    if part:
        monkeypatch.setattr(swap, part, fault)
    assert main.main(["--from-config", "--tokens=8", "--length=8", "--turns=1"]) == bool(part)
    assert words in capsys.readouterr().out
