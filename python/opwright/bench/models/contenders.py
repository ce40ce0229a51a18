"""Turns a model into a call, in each contender's way."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from opwright._torch import compat
from opwright.bench.models.record import OURS, PACKED
from opwright.bench.models.subject import Subject

Call = Callable[[], Any]
OPTIONS: dict[str, dict[str, Any]] = {OURS: {}, PACKED: {"pack_weights": True}}


def _compiled(subject: Subject, backend: str, options: dict[str, Any] | None = None) -> Call:
    compiled = torch.compile(
        subject.module, backend=backend, fullgraph=True, dynamic=False, options=options
    )
    return functools.partial(compiled, subject.input)


def _onnx_runtime(subject: Subject, cache: Path) -> Call:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import
    import onnxruntime

    exported = cache / "model.onnx"
    if not exported.exists():
        torch.onnx.export(subject.module, (subject.input,), exported, dynamo=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(exported, options, ["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: subject.input.numpy()}
    return lambda: session.run(None, feed)[0]


def prepare(contender: str, subject: Subject, cache: Path) -> Call:
    if contender == "eager":
        return functools.partial(subject.module, subject.input)
    if contender in OPTIONS:
        return _compiled(subject, "opwright", OPTIONS[contender])
    if contender == "onnxruntime":
        return _onnx_runtime(subject, cache)
    # Dynamo reads it too, so it cannot be one of the backend's options.
    compat.inductor_config.freezing = {"inductor": False, "inductor_frozen": True}[contender]
    return _compiled(subject, "inductor")
