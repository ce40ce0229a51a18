"""BERT in int8: compiled by us, and with ONNX Runtime's dynamic quantisation."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import opwright
from opwright import runtime
from opwright.bench import machine
from opwright.bench.artifact import Sku
from opwright.bench.models import subject
from opwright.bench.models.zoo import Case
from opwright.bench.timing import host_timer

_LAYERS, _CALLS = 12, 5


def _ours(model: subject.Subject) -> Callable[[], Any]:
    quantized = opwright.quantize(model.module, "int8")
    compiled = torch.compile(quantized, backend="opwright", fullgraph=True, dynamic=False)
    return functools.partial(torch.no_grad()(compiled), model.input)


def _onnx_runtime(model: subject.Subject, folder: Path, threads: int) -> Callable[[], Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # it is read on import
    import onnx
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    path = folder / "int8.onnx"
    if not path.exists():
        exported: Any = torch.onnx.export(model.module, (model.input,), dynamo=True)
        proto: onnx.ModelProto = exported.model_proto
        del proto.graph.value_info[:]  # the quantiser transposes some weights, and not their shapes
        quantize_dynamic(proto, path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: model.input.numpy()}
    return lambda: session.run(None, feed)[0]


class Contender:
    def __init__(self, name: str, folder: Path, sku: Sku) -> None:
        runtime.set_isa(sku.isa)
        torch.set_num_threads(sku.threads)
        model = subject.build(Case("bert", _LAYERS))
        self._expected = model.expected
        self._call = (
            _ours(model) if name == "opwright" else _onnx_runtime(model, folder, sku.threads)
        )
        machine.keep_freed_memory()

    def turn(self) -> dict[str, float]:
        return {"seconds": min(host_timer(self._call)(1) for _ in range(_CALLS))}

    def error(self) -> float:
        """The norm of the difference from the float32 model's output, over that of the output."""
        return float(
            (torch.as_tensor(self._call()) - self._expected).norm() / self._expected.norm()
        )
