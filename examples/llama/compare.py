"""Whether two models compute the same, and how fast each is."""

import copy
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from opwright.bench.timing import Timer, host_timer, take_turns

Batch = Mapping[str, Tensor]  # input_ids and attention_mask
DECODED_TOKENS = 16  # in one timed call


def generate(model: Any, batch: Batch, count: int, **options: Any) -> Tensor:
    """The next `count` tokens of each sequence, by greedy search."""
    tokens = model.generate(**batch, max_new_tokens=count, do_sample=False, **options)
    return tokens[:, batch["input_ids"].shape[1] :]


def _labels(batch: Batch) -> Tensor:
    """Neither padding nor the token that is predicted from padding counts."""
    is_real = batch["attention_mask"].bool()
    return batch["input_ids"].masked_fill(~(is_real & is_real.roll(1, 1)), -100)


def training_step(model: Any, batch: Batch) -> Tensor:
    """The loss. The gradients are left in the parameters."""
    model.zero_grad()
    loss = model(**batch, labels=_labels(batch), use_cache=False).loss
    loss.backward()
    return loss.detach()


def precise_training_step(model: Any, batch: Batch) -> Tensor:
    """The same with the loss alone in float64, as a yardstick.

    torch's float32 cross-entropy has more error than all the rest of a trained model.
    """
    model.zero_grad()
    logits = model(**batch, use_cache=False).logits[:, :-1].flatten(0, 1)
    loss = torch.nn.functional.cross_entropy(logits.double(), _labels(batch)[:, 1:].flatten())
    loss.backward()
    return loss.detach()


def worst_gradient(model: Any, reference: Any) -> tuple[float, str]:
    """The largest relative difference of a parameter's gradient, by its norm, and that parameter.

    A gradient that is missing or not a number is infinitely far off.
    """
    theirs, differences = dict(reference.named_parameters()), []
    for name, parameter in model.named_parameters():
        found, wanted = parameter.grad, theirs[name].grad
        if found is None or wanted is None:
            differences.append((torch.inf, name))
        else:
            ratio = (found - wanted).norm() / wanted.norm().clamp(torch.finfo(wanted.dtype).tiny)
            differences.append((ratio.nan_to_num(torch.inf, torch.inf).item(), name))
    return max(differences)


def _prefill(model: Any, batch: Batch) -> Timer:
    return host_timer(torch.no_grad()(lambda: model(**batch, logits_to_keep=1)))


def _decode(model: Any, batch: Batch) -> Timer:
    with torch.no_grad():
        prompt = model(**batch, logits_to_keep=1)

    @torch.no_grad()
    def once() -> float:
        logits, cache = prompt.logits, copy.deepcopy(prompt.cache)
        start = time.perf_counter()
        for _ in range(DECODED_TOKENS):
            logits = model(logits.argmax(-1), cache=cache).logits
        return time.perf_counter() - start

    return lambda count: sum(once() for _ in range(count))


def _train(model: Any, batch: Batch) -> Timer:
    return host_timer(lambda: training_step(model, batch))


TASKS: dict[str, Callable[[Any, Batch], Timer]] = {
    "prefill": _prefill,
    "decode": _decode,
    "training step": _train,
}


def seconds(task: str, models: Mapping[str, Any], batch: Batch, turns: int) -> dict[str, float]:
    """Each model's median time. They take turns, so that both meet the same machine."""
    timers = {name: TASKS[task](model, batch) for name, model in models.items()}
    return {name: statistics.median(each) for name, each in take_turns(timers, turns).items()}
