"""Turns a model into a call, in each contender's way."""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import opwright
from opwright._torch import compat
from opwright.bench.models.record import DYNAMO, EXPORTED, OURS, PACKED
from opwright.bench.models.subject import Subject

Call = Callable[[], Any]
OPTIONS: dict[str, dict[str, Any]] = {OURS: {}, PACKED: {"pack_weights": True}}


def _compiled(subject: Subject, backend: str, options: dict[str, Any] | None = None) -> Call:
    compiled = torch.compile(
        subject.module, backend=backend, fullgraph=True, dynamic=False, options=options
    )
    return subject.call_of(compiled)


def _exported(subject: Subject, cache: Path) -> Call:
    if not (folder := cache / "export").exists():
        opwright.export_c(subject.module, (subject.input,), folder)
    return functools.partial(opwright.load(folder), subject.input.numpy())


def _as_onnx(subject: Subject, cache: Path) -> Path:
    if not (path := cache / "model.onnx").exists():
        torch.onnx.export(subject.module, (subject.input,), path, dynamo=True)
    return path


def _onnx_runtime(subject: Subject, cache: Path) -> Call:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import
    import onnxruntime

    options, path = onnxruntime.SessionOptions(), _as_onnx(subject, cache)
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: subject.input.numpy()}
    return lambda: session.run(None, feed)[0]


def _openvino(subject: Subject, cache: Path) -> Call:
    # If it finds this package, it reports its own import to a server.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    settings = {
        "INFERENCE_PRECISION_HINT": "f32",  # or else bfloat16, where the processor has it
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
    }
    model = openvino.Core().compile_model(_as_onnx(subject, cache), "CPU", settings)
    request, feed = model.create_infer_request(), [subject.input.numpy()]
    return lambda: request.infer(feed, share_inputs=True, share_outputs=True)[0]


_FROM_FILES = {EXPORTED: _exported, "onnxruntime": _onnx_runtime, "openvino": _openvino}


def prepare(contender: str, subject: Subject, cache: Path) -> Call:
    if contender == "eager":
        return subject.call_of(subject.module)
    if contender == DYNAMO:
        return _compiled(subject, "eager")
    if contender in OPTIONS:
        return _compiled(subject, "opwright", OPTIONS[contender])
    if contender in _FROM_FILES:
        return _FROM_FILES[contender](subject, cache)
    # Dynamo reads it too, so it cannot be one of the backend's options.
    compat.inductor_config.freezing = {"inductor": False, "inductor_frozen": True}[contender]
    return _compiled(subject, "inductor")
