"""Models from transformers, compiled whole and with no fallback, against eager."""

import copy

import pytest
import torch
import transformers
from torch.testing import assert_close

from tests.compile.against_eager import compiled_once

TEXT = {
    "vocab_size": 99,
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "intermediate_size": 40,
    "bos_token_id": 0,
    "eos_token_id": 0,
}
MODELS = {
    "GPT2LMHeadModel": TEXT,
    "BertForMaskedLM": TEXT,
    "LlamaForCausalLM": TEXT | {"num_key_value_heads": 2},
    "ResNetForImageClassification": {
        "embedding_size": 8,
        "hidden_sizes": [16, 32],
        "depths": [1, 2],
    },
}
CLOSE = {"atol": 2e-5, "rtol": 1e-4}


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch._dynamo.reset()
    torch.manual_seed(0)


def build(name):
    kind = getattr(transformers, name)
    model = kind(kind.config_class(**MODELS[name]))
    model.loss_type = model.loss_type or "ForCausalLM"  # or GPT-2 logs, which breaks the graph
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.05)
    return model


def inputs(name, batch=2, length=9):
    if "Image" in name:
        return {"pixel_values": torch.randn(batch, 3, 32, 32)}
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[-1, length // 2 + 1 :] = 0
    return {"input_ids": torch.randint(99, (batch, length)), "attention_mask": mask}


def compiled(model, pack_weights=False):
    options = {"fallback": False, "pack_weights": pack_weights}
    return torch.compile(model, backend="opwright", fullgraph=True, options=options)


@pytest.mark.parametrize("pack_weights", [False, True])
@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_inference(name, pack_weights):
    model, given = build(name).eval(), inputs(name)
    assert_close(compiled(model, pack_weights)(**given).logits, model(**given).logits, **CLOSE)


@pytest.mark.parametrize("name", ["GPT2LMHeadModel", "ResNetForImageClassification"])
def test_a_training_step(name):
    """With dropout, and with batch norms that update their statistics."""
    model, given = build(name).train(), inputs(name)
    labels = given.get("input_ids", torch.tensor([0, 1]))
    twin, results = copy.deepcopy(model), []
    for module, call in ((model, model), (twin, compiled(twin))):
        torch.manual_seed(1)
        loss = call(**given, labels=labels).loss
        loss.backward()
        results.append((loss, [p.grad for p in module.parameters()], list(module.buffers())))
    assert_close(results[1], results[0], **CLOSE)


@torch.no_grad()
def test_one_compilation_serves_changing_batches_and_lengths():
    model = build("LlamaForCausalLM").eval()
    fast = compiled_once(model, [], **inputs("LlamaForCausalLM", 3, 9))
    for batch, length in [(2, 21), (5, 6)]:
        given = inputs("LlamaForCausalLM", batch, length)
        assert_close(fast(**given).logits, model(**given).logits, **CLOSE)


@torch.no_grad()
def test_generation_with_a_growing_cache():
    model, prompt = build("GPT2LMHeadModel").eval(), torch.randint(1, 99, (1, 5))
    settings = {"max_new_tokens": 8, "min_new_tokens": 8, "do_sample": False, "pad_token_id": 0}
    expected = model.generate(prompt, **settings)
    model.forward = compiled(model.forward, pack_weights=True)
    assert torch.equal(model.generate(prompt, **settings), expected)
