"""Shows on a terminal what a long compilation or export is doing."""

import contextlib
import functools
import operator
import sys
import threading
from collections.abc import Callable, Iterator

_QUIET_SECONDS, _TICK_SECONDS = 2.0, 0.5
_thread = threading.local()


@contextlib.contextmanager
def _ticking(stages: list[str]) -> Iterator[None]:
    from tqdm import tqdm

    over = threading.Event()
    line = tqdm(bar_format="opwright: {desc} [{elapsed}]", delay=_QUIET_SECONDS, leave=False)

    def tick() -> None:
        while not over.wait(_TICK_SECONDS):
            line.set_description_str("".join(stages[-1:]), refresh=False)
            line.update(0)

    ticker = threading.Thread(target=tick, daemon=True)
    ticker.start()
    try:
        yield
    finally:
        over.set()
        ticker.join()
        line.close()


@contextlib.contextmanager
def stage(name: str) -> Iterator[Callable[[str], None]]:
    """Gives a function that renames the stage. Stages nest, and the innermost is shown."""
    stages = vars(_thread).setdefault("stages", [])
    is_shown = not stages and sys.stderr is not None and sys.stderr.isatty()
    stages.append(name)
    try:
        with _ticking(stages) if is_shown else contextlib.nullcontext():
            yield functools.partial(operator.setitem, stages, -1)
    finally:
        stages.pop()
