"""Runs a Llama-family model as it is and on Opwright's operators, compares the two, and times both.

Exits with 1 if their tokens or their gradients differ.
"""

import argparse
import copy
import sys
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM

from examples.llama import compare
from opwright import patch, runtime
from opwright.bench import machine
from opwright.tabular import aligned

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Of different lengths, so that the batch is padded.
PROMPTS = ("Why is the sky blue?", "Write a Python function that reverses a linked list in place.")
# float32 sums in another order differ by about 1e-6, and a model's layers amplify that.
GRADIENT_LIMIT = 1e-4


def _from_config() -> tuple[Any, None]:
    """Of SmolLM2-135M's sizes. Untied, since random tied embeddings repeat one token for ever."""
    config = LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        num_attention_heads=9,
        num_key_value_heads=3,
        pad_token_id=0,
    )
    print("The model is built from a config, with random weights.")
    return LlamaForCausalLM(config), None


def _load(options: argparse.Namespace) -> tuple[Any, Any]:
    """The model, and its tokenizer if it has one."""
    if options.from_config:
        return _from_config()
    name = options.model or MODEL
    try:
        model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        tokenizer = AutoTokenizer.from_pretrained(name, padding_side="left")
    except OSError as error:
        if options.model:
            raise
        print(f"{name} could not be loaded: {str(error).strip().splitlines()[0]}")
        return _from_config()
    print(f"The model is {name}.")
    return model, tokenizer


def _random_batch(model: Any, *lengths: int) -> compare.Batch:
    """Padded on the left."""
    mask = torch.arange(max(lengths), 0, -1) <= torch.tensor(lengths)[:, None]
    tokens = torch.randint(1, model.config.vocab_size, mask.shape)
    return {"input_ids": tokens * mask, "attention_mask": mask.long()}


def _prompts(model: Any, tokenizer: Any) -> compare.Batch:
    if tokenizer is None:
        return _random_batch(model, 36, 45)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    settings = {"padding": True, "return_tensors": "pt"}
    if tokenizer.chat_template:
        chats = [[{"role": "user", "content": prompt}] for prompt in PROMPTS]
        batch = tokenizer.apply_chat_template(chats, add_generation_prompt=True, **settings)
    else:
        batch = tokenizer(list(PROMPTS), **settings)
    return {key: batch[key] for key in ("input_ids", "attention_mask")}


def _same_tokens(ours: Any, theirs: Any, batch: compare.Batch, tokenizer: Any, count: int) -> bool:
    found, wanted = (compare.generate(model, batch, count) for model in (ours, theirs))
    same = torch.equal(found, wanted)
    shown = {"Both": found} if same else {"Opwright": found, "torch": wanted}
    for name, rows in shown.items():
        for row in rows:
            print(f"  {name}: {tokenizer.decode(row) if tokenizer else row.tolist()!r}")
    print(f"Greedy generation: {found.numel()} tokens, {'the same' if same else 'DIFFERENT'}.")
    return same


def _same_gradients(ours: Any, theirs: Any, batch: compare.Batch) -> bool:
    found, wanted = (compare.precise_training_step(model, batch) for model in (ours, theirs))
    worst, name = compare.worst_gradient(ours, theirs)
    print(f"Training step: the loss is {found:.6f}, and torch's {wanted:.6f}.")
    print(f"  The worst relative difference of a gradient is {worst:.1e}, in {name}.")
    same = worst <= GRADIENT_LIMIT
    verdict = "the same, to within" if same else "DIFFERENT, by more than"
    print(f"The gradients are {verdict} {GRADIENT_LIMIT:.0e}.")
    return same


def _report_speed(ours: Any, theirs: Any, length: int, turns: int) -> None:
    machine.keep_freed_memory()
    batch, rows = _random_batch(ours, length), [["tokens a second", "torch", "Opwright", "ratio"]]
    for task in compare.TASKS:
        times = compare.seconds(task, {"ours": ours, "torch": theirs}, batch, turns)
        tokens = compare.DECODED_TOKENS if task == "decode" else length
        rates = (f"{tokens / times[name]:.1f}" for name in ("torch", "ours"))
        rows.append([task, *rates, f"{times['torch'] / times['ours']:.2f}x"])
    threads = f"{runtime.num_threads()} threads with {runtime.isa()}"
    print(f"\nOne sequence of {length} tokens, in float32, on {threads}:")
    print(aligned(rows, 1))


def _count(text: str) -> int:
    if (count := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"it is {count}, and must be 1 or more")
    return count


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tools/bazel run //examples/llama --", description=__doc__
    )
    source, add = parser.add_mutually_exclusive_group(), parser.add_argument
    source.add_argument("--model", metavar="NAME", help=f"or an absolute path (default: {MODEL})")
    source.add_argument("--from-config", action="store_true", help="random weights, no download")
    add("--tokens", type=_count, default=32, help="how many to generate and compare")
    add("--length", type=_count, default=256, help="of the timed sequence")
    add("--turns", type=_count, default=5, help="that each model takes at each timed task")
    add("--no-timing", action="store_true", help="only compare")
    options = parser.parse_args(arguments)
    torch.manual_seed(0)
    try:
        theirs, tokenizer = _load(options)
        ours = patch(copy.deepcopy(theirs.eval()))
    except (OSError, ValueError) as error:
        print(f"llama: {error}", file=sys.stderr)
        return 2
    batch = _prompts(theirs, tokenizer)
    same = _same_tokens(ours, theirs, batch, tokenizer, options.tokens)
    if not (_same_gradients(ours, theirs, batch) and same):
        return 1
    if not options.no_timing:
        _report_speed(ours, theirs, options.length, options.turns)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
