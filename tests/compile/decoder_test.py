"""export_decoder and `opwright export --hf` on tiny random models, against transformers."""

import copy
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tokenizers
import torch
import transformers
from transformers import AutoModelForCausalLM

import opwright
from opwright import cli
from opwright.export.errors import ExportError
from opwright.loading.sampling import Sampler
from tests.compile.exported import command, make, quick_builds  # noqa: F401
from tests.compile.tiny_models import LENGTH, TEXT, tiny

PROMPT = TEXT[:9].tolist()


def greedy(model, prompt, count):
    given = torch.tensor([prompt])
    settings = {"attention_mask": torch.ones_like(given), "do_sample": False}
    return model.generate(given, max_new_tokens=count, **settings)[0, len(prompt) :].tolist()


def assert_same_logits(decoder, model, ends=(1, 2, 5, 6, 280, 281, 299, 300)):
    wanted = model(TEXT[None]).logits[0]
    decoder.reset()
    for end in ends:
        found = decoder.step(TEXT[len(decoder.tokens) : end])
        torch.testing.assert_close(torch.from_numpy(found), wanted[end - 1], rtol=1e-4, atol=1e-4)


@pytest.fixture(scope="module")
def llama():
    scaling = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}
    return tiny(num_hidden_layers=2, rope_parameters=scaling, max_position_embeddings=LENGTH)


@pytest.fixture(scope="module")
def folder(llama, tmp_path_factory):
    return opwright.export_decoder(llama, tmp_path_factory.mktemp("llama"))


@pytest.fixture
def decoder(folder):
    return opwright.load(folder)


def test_logits_and_tokens_are_those_of_transformers(decoder, llama):
    assert (decoder.max_length, decoder.vocab_size) == (LENGTH, 97)
    assert_same_logits(decoder, llama)
    assert_same_logits(decoder, llama, [LENGTH])
    wanted = greedy(llama, PROMPT, 20)
    assert len(set(wanted)) > 4
    assert decoder.generate(PROMPT, 20) == wanted
    assert decoder.generate(PROMPT, 20, stop=wanted[5]) == wanted[: wanted.index(wanted[5]) + 1]
    assert decoder.generate(np.array([PROMPT]), 0) == []
    assert (llama.config._attn_implementation, llama.model.rotary_emb.rope_type) == (
        "sdpa",
        "dynamic",
    )


MIXED = {"num_hidden_layers": 2, "layer_types": ["sliding_attention", "full_attention"]}


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("qwen2", {"use_sliding_window": True, "sliding_window": 40, **MIXED}),
        ("qwen3", {"tie_word_embeddings": True}),
        ("mistral", {"sliding_window": 4}),
        ("gemma", {"num_key_value_heads": 1}),
        ("gemma2", {"attn_logit_softcapping": 0.5, "sliding_window": 7, **MIXED}),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}),
    ],
)
def test_each_family(family, settings, tmp_path):
    model = tiny(family, **settings).train()
    decoder = opwright.load(opwright.export_decoder(model, tmp_path, max_length=LENGTH))
    assert model.training
    assert_same_logits(decoder, model.eval())
    assert decoder.generate(PROMPT, 12) == greedy(model, PROMPT, 12)
    # Tied weights are stored once, and the cache not at all.
    size = sum(parameter.nbytes for parameter in model.parameters())
    assert (tmp_path / "model.weights").stat().st_size < size + 1024


def test_the_cache_and_the_weights_are_never_copied(folder):
    header, steps = ((folder / file).read_text() for file in ("model.h", "src/steps.c"))
    assert "MODEL_MAPPED_MODEL_BYTES ((size_t)128)" in header
    whole_cache = 2 * (LENGTH + 2) * 16 * 4
    assert f"MODEL_STATE_BYTES ((size_t){4 * whole_cache})" in header
    assert str(whole_cache) not in steps


def test_bad_tokens_are_refused_and_lose_nothing(decoder):
    wanted = decoder.step([*PROMPT, 5])
    decoder.reset()
    decoder.step(PROMPT)
    for tokens, kind, message in [
        ([], ValueError, "empty"),
        ([4, 97], ValueError, "a token is 97; supported: 0 to 96"),
        ([-1], ValueError, "a token is -1"),
        ([1 << 64], ValueError, "a token is 1844"),
        ([1.0], TypeError, "integer"),
        ([[1], [2]], TypeError, "one text"),
        ("hello", TypeError, "tokenizer"),
        ([1] * (LENGTH + 1), ValueError, "max_length, which is 300"),
    ]:
        for call in (decoder.step, decoder.stream, lambda given: decoder.generate(given, 1)):
            with pytest.raises(kind, match=message):
                call(tokens)
    with pytest.raises(ValueError, match="after 9 go past max_length"):
        decoder.step([1] * (LENGTH - 8))
    for count in (-1, LENGTH - 8):
        with pytest.raises(ValueError, match=r"max_new_tokens|max_length"):
            decoder.generate(PROMPT, count)
    assert decoder.tokens == PROMPT
    np.testing.assert_allclose(decoder.step(5), wanted, atol=1e-5)


def test_streams_share_the_start_of_a_text(decoder, monkeypatch):
    other = [*PROMPT[:4], 50, 51]
    wanted = [decoder.generate(prompt, 6) for prompt in (PROMPT, other)]
    in_turn = zip(decoder.stream(PROMPT, 6), decoder.stream(other, 6), strict=True)
    assert list(in_turn) == list(zip(*wanted, strict=True))
    counts, add = [], decoder._add
    monkeypatch.setattr(decoder, "_add", lambda ids: counts.append(len(ids)) or add(ids))
    list(decoder.stream([*other, *wanted[1], 7, 8], 2))
    assert counts == [3, 1]
    assert len(list(decoder.stream(TEXT[:-3]))) == 3


def test_threads_change_nothing(decoder, folder):
    wanted = decoder.step(TEXT)
    opwright.runtime.set_num_threads(3)
    try:
        assert np.array_equal(opwright.load(folder).step(TEXT), wanted)
    finally:
        opwright.runtime.set_num_threads(0)
    prompts = [TEXT[k : k + 5] for k in range(8)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda prompt: decoder.generate(prompt, 30), prompts))
    assert found == [decoder.generate(prompt, 30) for prompt in prompts]


def test_sampling_is_repeatable(decoder):
    first, again, other = (decoder.generate(PROMPT, 20, temperature=1, seed=s) for s in (1, 1, 2))
    assert first == again != other
    assert decoder.generate(PROMPT, 20, temperature=1, top_k=1) == decoder.generate(PROMPT, 20)
    for settings in ({"temperature": -1}, {"top_p": 0}, {"top_k": 0}, {"top_k": 5}):
        with pytest.raises(ValueError, match=next(iter(settings))):
            decoder.generate(PROMPT, 1, **settings)


@pytest.mark.parametrize(("top_k", "top_p"), [(None, 1), (5, 1), (None, 0.7), (8, 0.8)])
def test_sampling_has_the_distribution_of_transformers(top_k, top_p):
    logits = torch.randn(1, 20, generator=torch.Generator().manual_seed(0))
    scores = transformers.TopKLogitsWarper(top_k or 20)(None, logits / 0.8)
    wanted = transformers.TopPLogitsWarper(top_p)(None, scores).softmax(-1)[0].numpy()
    sampler, draws = Sampler(0.8, top_k, top_p, 0), 4000
    found = np.bincount([sampler(logits[0].numpy()) for _ in range(draws)], minlength=20) / draws
    assert (abs(found - wanted) <= 4 * np.sqrt(wanted / draws)).all()


def test_the_c_program_generates(folder, llama):
    assert "PASSED" in make(folder, "CFLAGS=-Og -Wall", "all", "check")
    program, weights = folder / "build/generate", folder / "model.weights"
    for prompt in (PROMPT[:1], TEXT[:290].tolist()):
        wanted = greedy(llama, prompt, 10)
        printed = command(program, "-j", 3, weights, 10, *prompt).stdout
        assert list(map(int, printed.split())) == wanted
    assert command(program, "-s", wanted[0], weights, 10, *prompt).stdout == f"{wanted[0]}\n"
    for arguments, message in [
        ((weights, 1), "usage"),
        ((weights, 1, 97), "0 to 96"),
        ((weights, 1, "x"), "0 to 96"),
        ((weights, LENGTH, 1), "max_length is 300"),
        ((folder / "model.example", 1, 1), "no weights file"),
        ((folder / "none", 1, 1), "No such file"),
    ]:
        done = command(program, *arguments)
        assert (done.returncode, message in done.stdout) == (2, True), done.stdout


def test_loading_imports_no_torch(decoder, folder):
    script = "import sys, opwright; print(opwright.load(sys.argv[1]).generate([5], 4))"
    script += "; print({'torch', 'transformers'} & set(sys.modules))"
    printed = command(sys.executable, "-c", script, folder).stdout
    assert printed == f"{decoder.generate([5], 4)}\nset()\n"


def test_what_cannot_be_followed_is_refused(llama, tmp_path):
    hybrid = {**MIXED, "layer_types": ["linear_attention", "full_attention"], "num_experts": 0}
    sinks = {"num_local_experts": 2, "num_experts_per_tok": 1}
    forgetful = copy.deepcopy(llama)
    # Each token sees the mean of those that came with it.
    forgetful.model.layers[0].register_forward_hook(lambda _, __, x: x + x.mean(1, keepdim=True))
    for model, length, message in [
        (llama, LENGTH + 1, "at most 300, since beyond that, the rope scaling 'dynamic'"),
        (tiny("gpt2"), 1025, "at most 1024, since the model has no more positions"),
        (tiny("qwen3_next", **hybrid), 32, "a cache of LinearAttention"),
        (tiny("gpt_oss", **sinks), 32, "has s_aux"),
        (forgetful, 32, "differ from the model's own"),
    ]:
        implementation = model.config._attn_implementation
        with pytest.raises(ExportError, match=message):
            opwright.export_decoder(model, tmp_path / "out", length)
        assert model.config._attn_implementation == implementation
    with pytest.raises(TypeError, match="AutoModelForCausalLM"):
        opwright.export_decoder(llama.model, tmp_path / "out")
    with pytest.raises(ValueError, match="max_length is 0"):
        opwright.export_decoder(llama, tmp_path / "out", 0)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint")
    tiny(tie_word_embeddings=True, eos_token_id=2).bfloat16().save_pretrained(path)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({f"w{k}": k for k in range(97)}, "w0"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="w2")
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }} w2 {% endfor %}"
    tokenizer.save_pretrained(path)
    return path


def test_the_command_and_the_manuals_chat(checkpoint, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["export", "--hf", str(checkpoint), "--weights", "int4", "-o", "smol"]) == 0
    assert "Tracing" in capsys.readouterr().err
    model = AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    assert Path("smol/model.weights").stat().st_size < model.get_memory_footprint() / 5
    decoder, model = opwright.load("smol"), opwright.quantize(model.requires_grad_(False), "int4")
    assert decoder.eos_tokens == [2]
    # A last bit can round an activation to another of its 255 steps.
    for end in (1, 280, 281):
        wanted = model(TEXT[None, :end]).logits[0, -1].numpy()
        error = decoder.step(TEXT[len(decoder.tokens) : end]) - wanted
        assert np.linalg.norm(error) < 0.02 * np.linalg.norm(wanted)

    page = (Path(__file__).parents[2] / "docs/language_models.md").read_text()
    chat = re.search(r"## A chat\n\n```python\n(.*?)```", page, re.S)[1]
    assert len(chat.splitlines()) <= 10
    # Without stops, a random model would fill the text in its first turn.
    monkeypatch.setattr(opwright, "load", lambda _: decoder)
    decoder.eos_tokens = range(2, 97, 2)
    scope = {"input": lambda _, lines=iter(["w5 w7", "w9", ""]): next(lines)}  # noqa: B008
    exec(chat, scope)
    assert [turn["role"] for turn in scope["chat"]] == ["user", "assistant"] * 2
    assert capsys.readouterr().out.splitlines() == [turn["content"] for turn in scope["chat"][1::2]]
    assert decoder.tokens[:3] == [5, 7, 2]


def test_the_command_refuses_bad_arguments(checkpoint, tmp_path, capsys):
    tiny().model.save_pretrained(tmp_path / "headless")
    for arguments, message in [
        (["--hf", tmp_path], "does not load as a causal language model"),
        (["--hf", tmp_path / "headless"], "lm_head.weight, which would be random"),
        (["--hf", checkpoint, "--max-length", 0], "max_length is 0"),
        (["model.pt2", "--weights", "int4"], "pass --hf"),
    ]:
        assert cli.main(["export", *map(str, arguments), "-o", str(tmp_path / "out")]) == 2
        assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
