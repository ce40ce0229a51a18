"""The suite's models. Their weights are random, so nothing is downloaded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

DEFAULT_LAYERS = 4
TRAINING_BATCH = 4


@dataclass(frozen=True)
class Model:
    architecture: str | None  # a class of transformers
    input_shape: tuple[int, ...]  # of tokens if it has two dimensions, else of floats
    config: Mapping[str, Any] = field(default_factory=dict)  # where it is not the default
    layers_key: str | None = None  # the field of the config that --layers sets


_TOKENS, _IMAGE = (1, 128), (1, 3, 224, 224)
_CLASSES = {"num_labels": 1000}

MODELS = {
    "gpt2": Model("GPT2LMHeadModel", _TOKENS, {"use_cache": False}, "n_layer"),
    "bert": Model("BertModel", _TOKENS, {}, "num_hidden_layers"),
    "llama": Model(
        "LlamaForCausalLM",
        _TOKENS,
        {
            "hidden_size": 768,
            "intermediate_size": 2048,
            "num_attention_heads": 12,
            "num_key_value_heads": 4,
            "use_cache": False,
        },
        "num_hidden_layers",
    ),
    "vit": Model("ViTForImageClassification", _IMAGE, _CLASSES, "num_hidden_layers"),
    "t5_encoder": Model("T5EncoderModel", _TOKENS, {}, "num_layers"),
    "resnet18": Model(
        "ResNetForImageClassification",
        _IMAGE,
        {"layer_type": "basic", "depths": [2] * 4, "hidden_sizes": [64, 128, 256, 512], **_CLASSES},
    ),
    "resnet50": Model("ResNetForImageClassification", _IMAGE, _CLASSES),
    "mobilenet_v2": Model("MobileNetV2ForImageClassification", _IMAGE, _CLASSES),
    # The default scale, 1e-6, would hide every block from the check of the output.
    "convnext": Model(
        "ConvNextForImageClassification", _IMAGE, {"layer_scale_init_value": 0.5, **_CLASSES}
    ),
    # A perceptron outside the suite, to try an installation quickly.
    "tiny": Model(None, (1, 16, 64), {}, "layers"),
}
SUITE = [name for name, model in MODELS.items() if model.architecture]
TRAINING_SUITE = ["bert", "resnet18"]


@dataclass(frozen=True)
class Case:
    model: str
    layers: int | None  # None for a convolutional model
    trains: bool = False

    @property
    def name(self) -> str:
        layers = f"-{self.layers}-layers" * (self.layers not in (None, DEFAULT_LAYERS))
        return self.model + layers + "-training" * self.trains


def select(names: list[str] | None, layers: int | None, trains: bool = False) -> list[Case]:
    """The named models. By default the suite, or with `layers` its transformers."""
    scalable = [name for name, model in MODELS.items() if model.layers_key]
    if layers is not None and layers < 1:
        raise ValueError(f"--layers is {layers}; supported: 1 or more")
    for name in names or []:
        if name not in MODELS:
            raise ValueError(f"there is no model {name!r}; supported: {', '.join(MODELS)}")
        if layers and name not in scalable:
            raise ValueError(f"--layers cannot scale {name}; supported: {', '.join(scalable)}")
    suite = TRAINING_SUITE if trains else SUITE
    chosen = names or [name for name in suite if name in scalable or not layers]
    return [
        Case(name, (layers or DEFAULT_LAYERS) if name in scalable else None, trains)
        for name in dict.fromkeys(chosen)
    ]
