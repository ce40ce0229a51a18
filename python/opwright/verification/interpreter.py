"""Without a GPU, Triton's kernels run in its interpreter, whenever they were defined."""

import functools
import importlib
import os
import sys
from typing import Any


def interpret_triton() -> None:
    """It changes the process for good."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_available():
        return
    os.environ["TRITON_INTERPRET"] = "1"
    if "triton" not in sys.modules:
        return
    jit, interpreter, autotuner = (
        importlib.import_module(f"triton.runtime.{name}")
        for name in ("jit", "interpreter", "autotuner")
    )
    twin = functools.cache(interpreter.InterpretedFunction)

    def run_first(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        """Timing the others needs a GPU."""
        tuner.configs = tuner.configs[:1]
        return tune(tuner, *args, **kwargs)

    jit.JITFunction.run = lambda kernel, *args, **kwargs: twin(kernel.fn).run(*args, **kwargs)
    jit.JITFunction.__call__ = lambda kernel, *args, **kwargs: twin(kernel.fn)(*args, **kwargs)
    tune, autotuner.Autotuner.run = autotuner.Autotuner.run, run_first
