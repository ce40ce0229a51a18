"""Continues a text in eager torch, through the backend, and with generate.c."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import opwright
from examples.export import programs

MODEL = "distilbert/distilgpt2"
PROMPT = "The best way to learn a new language is"


class NextToken(torch.nn.Module):
    """It keeps no cache: each step reads the whole text."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"logits": self.model(tokens, use_cache=False, logits_to_keep=1).logits[0, 0]}


def _greedy(step: Any, prompt: list[int], count: int) -> list[int]:
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(step(torch.tensor([tokens]))["logits"].argmax()))
    return tokens[len(prompt) :]


@torch.no_grad()
def agrees(source: str, folder: Path, text: str, count: int) -> bool:
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    tokenizer, step = AutoTokenizer.from_pretrained(source), NextToken(model).eval()
    prompt, most = tokenizer.encode(text), model.config.max_position_embeddings
    if not prompt or not 0 < count <= most - len(prompt):
        raise ValueError(
            f"the prompt has {len(prompt)} tokens, and {count} are to follow; supported: at least "
            f"1 of each, and {most} in all"
        )

    # torch.export takes a size of 1 for a constant.
    example = torch.tensor([prompt if len(prompt) > 1 else prompt * 2])
    length = torch.export.Dim("length", max=most)
    opwright.export_c(step, example, folder, name="gpt2", dynamic_shapes={"tokens": {1: length}})
    printed = programs.run(*programs.build(folder, "gpt2", "generate"), count, *prompt)
    compiled = torch.compile(
        step, backend="opwright", dynamic=True, fullgraph=True, options={"fallback": False}
    )
    results = {"backend": _greedy(compiled, prompt, count), "C": list(map(int, printed.split()))}

    wanted = _greedy(step, prompt, count)
    print(f"  eager: {tokenizer.decode(prompt + wanted)!r}")
    for way, tokens in results.items():
        different = f"DIFFERENT: {tokenizer.decode(tokens)!r}"
        print(f"  {way}: {f'the same {count} tokens' if tokens == wanted else different}")
    return all(tokens == wanted for tokens in results.values())
