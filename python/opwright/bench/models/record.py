"""What the model suite measured, and its JSON. docs/model_benchmarks.md describes the format."""

import statistics
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from opwright.bench import artifact
from opwright.bench.artifact import Sku

# By default, with pack_weights, and through export_c.
OURS, PACKED, EXPORTED = OUR_MODES = ("opwright", "opwright_packed", "opwright_exported")
INDUCTORS, RUNTIMES = ("inductor", "inductor_frozen"), ("onnxruntime", "openvino")
TRAINERS = (OURS, "eager", "inductor")
# torch.compile(backend="eager"). Only its first call is measured: that is Dynamo's own share.
DYNAMO = "dynamo"


@dataclass(frozen=True)
class Start:
    """A process's first call."""

    seconds: float
    error: float  # the largest difference from eager, over its largest output


@dataclass(frozen=True)
class Memory:
    peak_bytes: int  # how far a call raises the resident set
    kept_bytes: int  # between calls, beyond the model


@dataclass(frozen=True)
class Result:
    """One contender on one model."""

    identity: str  # of the code that ran
    cold_seconds: float
    warm_seconds: float
    peak_bytes: int
    kept_bytes: int
    error: float
    samples: list[float]  # the nth of each contender were taken in one round

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples)


@dataclass(frozen=True)
class Kernel:
    name: str
    operators: list[str]
    calls: int
    seconds: float


@dataclass(frozen=True)
class Explanation:
    """What our backend says of itself by default, and how much it packs when asked to."""

    packed_bytes: int
    workspace_bytes: int
    fallbacks: list[str]
    profile: list[Kernel]


@dataclass(frozen=True)
class ModelRun:
    model: str
    sku: Sku
    versions: dict[str, str]
    results: dict[str, Result]
    failures: dict[str, str]  # why a contender has no result
    explanation: Explanation | None
    dynamo_seconds: float | None = None

    def save(self, folder: Path) -> None:
        record = {"format_version": artifact.FORMAT_VERSION, **asdict(self)}
        artifact.write_json(path_of(self.model, self.sku, folder), record)


def path_of(model: str, sku: Sku, folder: Path) -> Path:
    return folder / f"{model}.{sku.id}.json"


def _explanation(fields: dict[str, Any]) -> Explanation:
    return Explanation(**{**fields, "profile": [Kernel(**each) for each in fields["profile"]]})


def load(path: Path) -> ModelRun:
    record = artifact.read_json(path)
    artifact.check_version(record, str(path))
    try:
        return ModelRun(
            record["model"],
            Sku(**record["sku"]),
            record["versions"],
            {name: Result(**fields) for name, fields in record["results"].items()},
            record["failures"],
            record["explanation"] and _explanation(record["explanation"]),
            record.get("dynamo_seconds"),
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not a model's artifact: {error!r}. Delete it.") from None
