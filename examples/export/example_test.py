"""The example on tiny random models. Nothing is downloaded."""

import pytest
import torch
import transformers

from examples.export import main, programs, resnet


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    torch.manual_seed(0)
    root = tmp_path_factory.mktemp("models")
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1], num_labels=7)
    transformers.ResNetForImageClassification(config).save_pretrained(root / "r")
    resnet.ConvNextImageProcessorPil(size=32).save_pretrained(root / "r")
    letters = {letter: k for k, letter in enumerate("abcdefgh")}
    transformers.GPT2Tokenizer(vocab=letters, merges=[]).save_pretrained(root / "g")
    sizes = {"vocab_size": 8, "n_positions": 16, "n_embd": 16, "n_head": 2, "n_layer": 1}
    config = transformers.GPT2Config(**sizes, tie_word_embeddings=False, initializer_range=1.0)
    transformers.GPT2LMHeadModel(config).save_pretrained(root / "g")
    return [f"--resnet={root / 'r'}", f"--gpt2={root / 'g'}", "--prompt=bad", "--tokens=13"]


@pytest.fixture(autouse=True)
def quick_builds(monkeypatch):
    monkeypatch.setenv("CFLAGS", "-O0")


def test_all_ways_agree(options, capsys):
    assert main.main(options) == 0
    printed = capsys.readouterr().out
    assert "C: eager's classes" in printed
    assert "C: the same 13 tokens" in printed


def test_other_answers_are_noticed(options, capsys, monkeypatch):
    def wrong(program, *_, given=b""):
        return bytes(5 * 7 * 4) if program == "classify" else b"0 1"

    monkeypatch.setattr(programs, "build", lambda folder, name, program: [program])
    monkeypatch.setattr(programs, "run", wrong)
    assert main.main(options) == 1
    assert capsys.readouterr().out.count("C: DIFFERENT") == 2


def test_too_long_a_text_is_refused(options, capsys):
    assert main.main([*options, "--only=gpt2", "--tokens=14"]) == 2
    assert "16 in all" in capsys.readouterr().err
