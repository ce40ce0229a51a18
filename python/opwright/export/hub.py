"""`opwright export --hf`: from a model's name to a decoder and its tokenizer."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import opwright
from opwright.export import exporter
from opwright.export.decoder import export_decoder


def _tokenizer_files(source: str) -> dict[str, bytes]:
    """There are none if the model came without a tokenizer."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # transformers has many kinds for a missing or unreadable one
        print(f"The folder will have no tokenizer: {str(error).strip():.200}", file=sys.stderr)
        return {}
    # For a folder without one, transformers may make up a tokenizer that knows no word.
    if len(tokenizer) <= len(set(tokenizer.all_special_tokens)):
        print(f"The folder will have no tokenizer: {source} has none.", file=sys.stderr)
        return {}
    with tempfile.TemporaryDirectory() as folder:
        tokenizer.save_pretrained(folder)
        return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def export_pretrained(
    source: str, out_dir: str, name: str, weights: str, max_length: int | None
) -> int:
    started = time.monotonic()

    def progress(stage: str) -> None:
        print(f"[{time.monotonic() - started:4.0f} s] {stage}", file=sys.stderr, flush=True)

    exporter.destination(out_dir, name)
    progress(f"Loading {source}")
    dtype = torch.bfloat16 if weights == "bfloat16" else torch.float32
    try:
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            source, dtype=dtype, trust_remote_code=False, output_loading_info=True
        )
    except Exception as error:  # the hub, safetensors and transformers each have their own kinds
        raise ValueError(f"{source} does not load as a causal language model: {error}") from error
    model, report = loaded
    if missing := sorted(report["missing_keys"]):
        raise ValueError(
            f"{source} lacks {len(missing)} of a {type(model).__name__}'s weights, such as "
            f"{missing[0]}, which would be random. Choose a causal language model."
        )
    files = _tokenizer_files(source)
    if weights.startswith("int"):
        progress(f"Quantising to {weights}")
        opwright.quantize(model, weights)
    folder = export_decoder(model, out_dir, max_length, name, files=files, progress=progress)
    progress("Done")
    size = (folder / f"{name}.weights").stat().st_size
    print(f"Wrote {folder}, with {size / 1e6:.1f} MB of weights. Run it with opwright.load.")
    return 0
