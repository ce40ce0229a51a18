"""The language models, and the files that each contender makes of the same weights."""

import copy
from pathlib import Path
from typing import Any

import numpy as np

import opwright
from opwright.bench.quantized import llama_cpp_peer
from opwright.bench.quantized.decoding import MAX_LENGTH

DTYPES = ("int8", "int4")
_SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_LENGTH = 256  # of a text, whose second half is scored

# Those with random weights: the sizes of Llama 3.2 1B, and a model to try an installation with.
_FIELDS = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
_RANDOM = {
    "llama_1b": ((2048, 8192, 16, 32), 128256),
    "tiny_llama": ((64, 128, 1, 4), 512),
}
NAMES = ("smollm2", *_RANDOM)


def _model_and_texts(name: str) -> tuple[Any, np.ndarray]:
    import torch
    import transformers

    if name in _RANDOM:
        torch.manual_seed(0)
        sizes, vocabulary = _RANDOM[name]
        settings: dict[str, Any] = dict(zip(_FIELDS, sizes, strict=True))
        config = transformers.LlamaConfig(
            vocab_size=vocabulary,
            num_key_value_heads=sizes[-1] // 4,
            tie_word_embeddings=True,
            **settings,
        )
        texts = np.random.default_rng(0).integers(vocabulary, size=(1, _LENGTH))
        return transformers.LlamaForCausalLM(config).eval(), texts
    # English that every Python has: parts of its language reference.
    from pydoc_data.topics import topics

    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(_SMOL)
    pages = ("objects", "naming", "exceptions", "import", "function", "types", "class", "try")
    tokens = [tokenizer.encode(" ".join(topics[page].split()))[:_LENGTH] for page in pages]
    model = transformers.AutoModelForCausalLM.from_pretrained(_SMOL, dtype=torch.float32)
    return model, np.array([text for text in tokens if len(text) == _LENGTH])


def write(name: str, folder: Path, with_peer: bool) -> None:
    """An export and a GGUF file for each dtype, the texts, and their logits in float32."""
    import torch

    model, texts = _model_and_texts(name)
    with torch.no_grad():
        logits = model(torch.from_numpy(texts), logits_to_keep=_LENGTH // 2).logits
    np.save(folder / "logits.npy", logits.numpy())
    if with_peer:
        llama_cpp_peer.write(model, whole := folder / "float32.gguf")
        for dtype in DTYPES:
            llama_cpp_peer.quantize(whole, folder / f"{dtype}.gguf", dtype)
        whole.unlink()
    for dtype in DTYPES:
        # The copy shares the floats, which quantize only lets go of.
        own = copy.deepcopy(model, {id(weight): weight for weight in model.parameters()})
        opwright.export_decoder(opwright.quantize(own, dtype), folder / dtype, MAX_LENGTH)
        opwright.load(folder / dtype)  # it builds the library
    config = model.config
    row = 2 * config.num_hidden_layers * config.num_key_value_heads * config.head_dim
    np.savez(folder / "facts.npz", texts=texts, cache_bytes=4 * row * MAX_LENGTH)
