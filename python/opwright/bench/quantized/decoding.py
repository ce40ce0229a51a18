"""What is measured of a decoder. Its process has no torch, so its memory is its own."""

import time
from pathlib import Path
from typing import Any

import numpy as np

import opwright
from opwright import runtime
from opwright.bench.artifact import Sku
from opwright.bench.quantized import llama_cpp_peer

PROMPT, NEW_TOKENS, MAX_LENGTH = 200, 32, 512


def _resident(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits.astype(np.float64) - logits.max()
    return shifted - np.log(np.exp(shifted).sum())


class Contender:
    """`path` is an exported folder, or a file of llama.cpp's."""

    def __init__(self, path: Path, texts: np.ndarray, sku: Sku) -> None:
        runtime.set_isa(sku.isa)
        runtime.set_num_threads(sku.threads)
        self._texts: list[list[int]] = texts.tolist()
        self._before = _resident("VmRSS")
        self._decoder: Any = (
            opwright.load(path)
            if path.is_dir()
            else llama_cpp_peer.Decoder(path, MAX_LENGTH, sku.threads)
        )

    def turn(self) -> dict[str, float]:
        """In tokens a second."""
        tokens = self._texts[0]
        self._decoder.reset()
        start = time.perf_counter()
        self._decoder.step(tokens[:PROMPT])
        middle = time.perf_counter()
        for token in tokens[PROMPT : PROMPT + NEW_TOKENS]:
            self._decoder.step([token])
        end = time.perf_counter()
        return {"prompt": PROMPT / (middle - start), "decoding": NEW_TOKENS / (end - middle)}

    def peak_bytes(self) -> int:
        """Beyond Python's own. Mapped weights count."""
        return _resident("VmHWM") - self._before

    def divergence(self, logits: Path) -> float:
        """The mean KL divergence from the float32 model, whose logits end each text."""
        terms = []
        for tokens, rows in zip(self._texts, np.load(logits, mmap_mode="r"), strict=False):
            self._decoder.reset()
            self._decoder.step(tokens[: -len(rows)])
            for token, row in zip(tokens[-len(rows) :], rows, strict=True):
                wanted, found = _log_softmax(row), _log_softmax(self._decoder.step([token]))
                terms.append(np.exp(wanted) @ (wanted - found))
        return float(np.mean(terms))
