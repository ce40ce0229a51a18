"""A model with its input and eager's output, made once and loaded by every contender."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from opwright.bench.models.zoo import MODELS, TRAINING_BATCH, Case

# Of the largest output. Contenders sum in other orders, and deep models amplify the difference.
TOLERANCE = 1e-3
# Of a gradient, which jumps wherever rounding moves an input of ReLU across 0.
GRADIENT_TOLERANCE = 1e-2


class WrongOutputError(Exception):
    pass


class FirstOutput(nn.Module):
    """The logits or the last hidden state, as a plain tensor."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        return self.model(x)[0]


@dataclass(frozen=True)
class Subject:
    module: nn.Module
    input: Tensor
    expected: Tensor
    gradient: Tensor | None = None  # of the output, for training

    def call_of(self, forward: Callable[[Tensor], Tensor]) -> Callable[[], Tensor]:
        """A training step gives the first weight's gradient, which every layer has a part in."""

        @torch.enable_grad()
        def step() -> Any:
            self.module.zero_grad()
            forward(self.input).backward(self.gradient)
            return next(self.module.parameters()).grad

        return functools.partial(forward, self.input) if self.gradient is None else step

    def error_of(self, output: Any) -> float:
        """The largest difference from eager, over its largest output. Too much raises."""
        found, wanted = torch.as_tensor(output), self.expected
        if (found.shape, found.dtype) != (wanted.shape, wanted.dtype):
            raise WrongOutputError(
                f"the output is {found.dtype} {list(found.shape)}, and eager's is {wanted.dtype} "
                f"{list(wanted.shape)}"
            )
        error = float((found - wanted).abs().max() / wanted.abs().max())
        allowed = TOLERANCE if self.gradient is None else GRADIENT_TOLERANCE
        if not error <= allowed:
            raise WrongOutputError(
                f"the output differs from eager's by {error:.2g} of its largest value; allowed: "
                f"{allowed}"
            )
        return error


def architecture(case: Case) -> nn.Module:
    model = MODELS[case.model]
    if not model.architecture:
        width = model.input_shape[-1]
        blocks = [
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU())
            for _ in range(case.layers or 1)
        ]
        return nn.Sequential(*blocks).eval()
    import transformers

    kind = getattr(transformers, model.architecture)
    layers = {model.layers_key: case.layers} if model.layers_key else {}
    return FirstOutput(kind(kind.config_class(**model.config, **layers))).eval()


def _settle_batch_norms(module: nn.Module, shape: tuple[int, ...]) -> None:
    """With their initial statistics, activations shrink to denormals or grow without bound."""
    norms = [each for each in module.modules() if isinstance(each, nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 1.0
    if norms:
        module(torch.randn(shape))
    module.eval()


@torch.no_grad()
def build(case: Case) -> Subject:
    torch.manual_seed(0)
    module, shape = architecture(case), MODELS[case.model].input_shape
    # Biases start as zeros and scales as ones, so a contender could drop them unseen.
    for parameter in module.parameters():
        if parameter.ndim == 1:
            parameter.add_(torch.randn_like(parameter), alpha=0.1)
    _settle_batch_norms(module, shape)
    shape = (TRAINING_BATCH, *shape[1:]) if case.trains else shape
    example = torch.randint(1000, shape) if len(shape) == 2 else torch.randn(shape)
    made = Subject(module, example, module(example))
    if not case.trains:
        return made
    # Dropout stays off, since Inductor draws other numbers.
    for each in module.modules():
        each.training = isinstance(each, nn.BatchNorm2d)
    made = replace(made, gradient=torch.randn_like(made.expected))
    made = replace(made, expected=made.call_of(module)())
    module.zero_grad()
    return made
