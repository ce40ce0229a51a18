"""Large cases in half types, which no contract lists, against the speed that is aimed at."""

from dataclasses import dataclass, replace

from opwright import registry
from opwright.contract.model import BenchCase
from opwright.first_run.folder import FAILED, PASSED, SKIPPED, Outcome, Progress, Task

_HALVES = ("float16", "bfloat16")
_CHANNELS_LAST = (0, 2, 3, 1)
SHARE_OF_COPY = 0.85  # for the cases that bandwidth bounds


@dataclass(frozen=True)
class Target:
    peer: str  # what torch eager runs
    share: float | None  # of the peer's speed, on an H100
    cases: tuple[BenchCase, ...]


def _attention(*tensors: str) -> tuple[BenchCase, ...]:
    return tuple(
        BenchCase(dict.fromkeys(tensors, shape), {"causal": causal}, _HALVES)
        for shape, causal in (((4, 16, 4096, 128), True), ((8, 32, 2048, 64), False))
    )


TARGETS = {
    "matmul": Target(
        "cuBLAS",
        0.6,
        (
            BenchCase({"a": (4096, 4096), "b": (4096, 4096)}, {}, _HALVES),
            BenchCase({"a": (8192, 8192), "b": (8192, 8192)}, {}, _HALVES, {"b": (1, 0)}),
        ),
    ),
    "attention": Target("flash attention", 0.7, _attention("q", "k", "v")),
    "attention_backward": Target("flash attention", 0.7, _attention("grad", "q", "k", "v")),
    "conv2d": Target(
        "cuDNN",
        None,
        (
            BenchCase(
                {"x": (64, 256, 56, 56), "weight": (256, 256, 3, 3)},
                {"padding": (1, 1)},
                _HALVES,
                dict.fromkeys(["x", "weight"], _CHANNELS_LAST),
            ),
        ),
    ),
}


def measure(task: Task, progress: Progress) -> Outcome:
    """Its data are each case's share of the peer's speed, and whether that is noisy."""
    from opwright.bench import table
    from opwright.bench.artifact import case_name
    from opwright.bench.disputes import is_disputed
    from opwright.bench.measure import Bench, Job
    from opwright.first_run.timings import obstacle

    if reason := obstacle(task):
        return Outcome(SKIPPED, reason)
    from torch.nn.attention import SDPBackend, sdpa_kernel

    entry, runner = registry.find(task.step.op), Bench(task.device, peers=["eager"], most_seconds=2)
    timed = {}
    for case in TARGETS[entry.key].cases:
        job = Job(entry, case_name(case), case, "", agreement="not checked: only against torch")
        for dtype in case.dtypes:
            progress(name := f"{dtype} {job.name}")
            with sdpa_kernel(SDPBackend.FLASH_ATTENTION):  # an H100 would get cuDNN's
                timed[name] = runner.measure(replace(job, dtype=dtype))
    print(table.render([runner.run_of(entry, list(timed.values()))]), *runner.notes, sep="\n")
    shares = {name: [m.speedup, m.noisy] for name, m in timed.items() if m.speedup}
    if disputed := next(filter(is_disputed, timed.values()), None):
        return Outcome(FAILED, f"{disputed.case} is {disputed.agreement}", data=shares)
    return Outcome(PASSED if shares else SKIPPED, "; ".join(sorted(runner.notes)), data=shares)
