"""`opwright bench --quantized`."""

import argparse
import contextlib
import importlib.util
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from opwright import tabular
from opwright.bench import artifact, machine
from opwright.bench.artifact import Sku
from opwright.bench.options import default_folder
from opwright.bench.quantized import decoding, language_models, workers
from opwright.files import write_atomically

Figures = dict[str, dict[str, float]]  # by contender

_SUITE = ("smollm2", "llama_1b", "bert")
_MODELS = (*language_models.NAMES, "bert")
_PEERS = {"llama.cpp": ("llama_cpp", "gguf"), "onnxruntime": ("onnxruntime", "onnxscript")}
# Each figure's heading, and the unit that it is shown in.
_COLUMNS = {
    "decoding": ("Decoding, tokens/s", 1),
    "prompt": ("Prompt, tokens/s", 1),
    "file_bytes": ("File, MB", 1e6),
    "divergence": ("KL divergence", 1),
    "peak_bytes": ("Peak memory, MB", 1e6),
    "peak_share": ("Peak over file and cache", 1),
    "seconds": ("Time, ms", 1e-3),
    "error": ("Relative error", 1),
}


def _check(options: argparse.Namespace) -> None:
    flags = [
        "op",
        "dtype",
        "peer",
        "models",
        "layers",
        "training",
        "calibrate",
        "compare",
        "memory",
        "report",
        "profile",
    ]
    refused = [f"--{flag}" for flag in flags if getattr(options, flag)]
    refused += ["--from"] * bool(options.source) + ["--device cuda"] * (options.device != "cpu")
    refused += [f"--lang {options.lang}"] * (options.lang != "python")
    if refused:
        raise ValueError(f"{', '.join(refused)} does not go with --quantized")
    if options.resume and not options.out:
        raise ValueError("--resume needs --out, with the folder of the earlier run")
    for name in options.model or ():
        if name not in _MODELS:
            raise ValueError(
                f"there is no quantised model {name!r}; supported: {', '.join(_MODELS)}"
            )
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        raise ValueError("the models need torch and transformers: pip install 'opwright[models]'")


def _has(peer: str) -> bool:
    if missing := [name for name in _PEERS[peer] if not importlib.util.find_spec(name)]:
        packages = " ".join(missing).replace("llama_cpp", "llama-cpp-python")
        print(f"{peer} is skipped. To add it: pip install {packages}")
    return not missing


def _decoders(name: str, folder: Path, log: Path, sku: Sku) -> Iterator[tuple[str, Figures]]:
    with_peer = _has("llama.cpp")
    if not (folder / "facts.npz").exists() or (with_peer and not (folder / "int4.gguf").exists()):
        workers.apart(log, language_models.write, name, folder, with_peer)
    facts = dict(np.load(folder / "facts.npz"))
    for dtype in language_models.DTYPES:
        paths = {"opwright": folder / dtype, "llama.cpp": folder / f"{dtype}.gguf"}
        with contextlib.ExitStack() as stack:
            contenders = {
                key: stack.enter_context(
                    workers.contender(log, decoding.Contender, paths[key], facts["texts"], sku)
                )
                for key in list(paths)[: 1 + with_peer]
            }
            figures = workers.take_turns(contenders)
            for key, ask in contenders.items():
                file = paths[key] / "model.weights" if key == "opwright" else paths[key]
                own = figures[key]
                own["file_bytes"], own["peak_bytes"] = file.stat().st_size, ask("peak_bytes")
                own["divergence"] = ask("divergence", folder / "logits.npy")
        ours = figures["opwright"]
        ours["peak_share"] = ours["peak_bytes"] / (ours["file_bytes"] + int(facts["cache_bytes"]))
        yield dtype, figures


def _encoders(name: str, folder: Path, log: Path, sku: Sku) -> Iterator[tuple[str, Figures]]:
    from opwright.bench.quantized.encoder import Contender

    with contextlib.ExitStack() as stack:
        contenders = {
            key: stack.enter_context(workers.contender(log, Contender, key, folder, sku))
            for key in ["opwright", "onnxruntime"][: 1 + _has("onnxruntime")]
        }
        figures = workers.take_turns(contenders)
        for key, ask in contenders.items():
            figures[key]["error"] = ask("error")
    yield "int8", figures


def table(name: str, results: Mapping[str, Figures]) -> str:
    """Of one model, by dtype."""
    keys = [key for key in _COLUMNS if key in results["int8"]["opwright"]]
    rows: list[list[Any]] = [[name, "", *(_COLUMNS[key][0] for key in keys)]]
    for dtype, figures in results.items():
        for contender, own in figures.items():
            cells = (f"{own[key] / _COLUMNS[key][1]:.4g}" if key in own else "" for key in keys)
            rows.append([dtype, contender, *cells])
        ours, *peers = figures.values()
        for peer in peers:
            ratios = (f"{ours[key] / peer[key]:.2f}x" if peer.get(key) else "" for key in keys)
            rows.append([dtype, "ours over theirs", *ratios])
    return tabular.aligned(rows, 2, "pipe")


def bench(options: argparse.Namespace) -> int:
    _check(options)
    folder, sku = (options.out or default_folder()) / "quantized", machine.cpu_sku()
    tables = []
    for name in dict.fromkeys(options.model or _SUITE):
        files, log = folder / "files" / name, folder / f"{name}.log"
        if not options.resume:
            shutil.rmtree(files, ignore_errors=True)
        files.mkdir(parents=True, exist_ok=True)
        log.write_text("")
        print(f"{name}: measuring; its output is in {log}", file=sys.stderr, flush=True)
        try:
            results = dict((_encoders if name == "bert" else _decoders)(name, files, log, sku))
        finally:
            if not options.out:
                shutil.rmtree(files.parent)
        record = {"format_version": artifact.FORMAT_VERSION, "model": name, "sku": asdict(sku)}
        artifact.write_json(folder / f"{name}.{sku.id}.json", record | {"results": results})
        tables.append(table(name, results))
        print(tables[-1], end="\n\n", flush=True)
    write_atomically(folder / "report.md", "\n\n".join(tables) + "\n")
    print(f"Artifacts: {folder}")
    return 0
