"""llama.cpp as a peer, through the packages llama-cpp-python and gguf."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

FORMATS = {"int8": "Q8_0", "int4": "Q4_0"}


def _library() -> Any:
    import llama_cpp

    llama_cpp.llama_backend_init()
    return llama_cpp


def write(model: Any, path: Path) -> None:
    """A LlamaForCausalLM in float32, without a vocabulary."""
    import gguf

    config, architecture = model.config, gguf.MODEL_ARCH.LLAMA
    writer = gguf.GGUFWriter(path, gguf.MODEL_ARCH_NAMES[architecture])
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        x = parameter.detach().numpy()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Its rotary embedding pairs neighbours, where that of transformers pairs the halves.
            x = x.reshape(-1, 2, config.head_dim // 2, x.shape[1]).swapaxes(1, 2).reshape(x.shape)
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), x)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantize(source: Path, target: Path, dtype: str) -> None:
    """With its own choice of the layers that keep more bits."""
    library = _library()
    settings = library.llama_model_quantize_default_params()
    settings.ftype = getattr(library, f"LLAMA_FTYPE_MOSTLY_{FORMATS[dtype]}")
    if library.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(settings)):
        raise ChildProcessError(f"llama.cpp could not quantise {source}")


class Decoder:
    """As one of opwright.load, with llama.cpp's default settings."""

    def __init__(self, path: Path, max_length: int, threads: int) -> None:
        library = self._library = _library()
        model = library.llama_model_load_from_file(
            bytes(path), library.llama_model_default_params()
        )
        if not model:
            raise ChildProcessError(f"llama.cpp could not load {path}")
        settings = library.llama_context_default_params()
        settings.n_ctx, settings.n_threads, settings.n_threads_batch = max_length, threads, threads
        self._context = library.llama_init_from_model(model, settings)
        self._vocabulary = library.llama_vocab_n_tokens(library.llama_model_get_vocab(model))

    def reset(self) -> None:
        self._library.llama_memory_clear(self._library.llama_get_memory(self._context), False)

    def step(self, tokens: Sequence[int]) -> np.ndarray:
        library, ids = self._library, (ctypes.c_int32 * len(tokens))(*tokens)
        if library.llama_decode(self._context, library.llama_batch_get_one(ids, len(tokens))):
            raise ChildProcessError("llama.cpp could not decode")
        logits = library.llama_get_logits_ith(self._context, -1)
        return np.ctypeslib.as_array(logits, (self._vocabulary,))
