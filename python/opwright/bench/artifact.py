"""What a benchmark run measured, and its JSON. docs/baselines.md describes the format."""

import hashlib
import json
import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from opwright.contract.model import BenchCase
from opwright.files import write_atomically

FORMAT_VERSION = 1
NOISE_LIMIT = 0.05
AGREEMENT_LIMIT = 0.10
CALIBRATED_SECONDS = (1e-3, 2e-3)


def noise_of(samples: Sequence[float]) -> float:
    """The relative standard deviation, estimated from the median deviation so that a stall does not
    count.
    """
    middle = statistics.median(samples)
    return 1.4826 * statistics.median(abs(sample - middle) for sample in samples) / middle


def case_name(case: BenchCase) -> str:
    """Such as `8x64x56x56@0,2,3,1 64x64x3x3 padding=1x1`, where `@` gives an order in memory."""
    orders = {name: "@" + ",".join(map(str, order)) for name, order in case.orders.items()}
    shapes = [
        ("x".join(map(str, shape)) or "scalar") + orders.get(name, "")
        for name, shape in case.shapes.items()
    ]
    attributes = [
        f"{k}={'x'.join(map(str, v)) if isinstance(v, tuple) else v}"
        for k, v in case.attributes.items()
    ]
    return " ".join([*["list"] * case.listed, *shapes, *attributes])


@dataclass(frozen=True)
class Sku:
    """What a time depends on. Times are never compared across SKUs."""

    device: str  # "cpu" or "cuda"
    processor: str  # or the GPU
    isa: str
    threads: int
    toolchain: str

    @property
    def id(self) -> str:
        words = f"{self.device} {self.processor} {self.isa} {self.threads}t {self.toolchain}"
        return re.sub(r"[^a-z0-9.]+", "-", words.lower())

    def __str__(self) -> str:
        return (
            f"{self.processor}, {self.isa}, {self.threads} thread{'s' * (self.threads != 1)}, "
            f"{self.toolchain}"
        )


@dataclass(frozen=True)
class Bound:
    """What limits a case on the machine's roofline."""

    resource: str  # "bandwidth" or "arithmetic"
    share: float  # of the speed that it allows


@dataclass(frozen=True)
class Measurement:
    """One case in one dtype.

    Samples are seconds for one call, and the nth of each were taken in one turn. A peer that is far
    slower has fewer.
    """

    case: str  # as the contract has it, before any calibration
    dtype: str
    shapes: dict[str, list[int]]
    attributes: dict[str, Any]
    bytes: int  # read and written
    flops: int
    agreement: str  # with the reference
    samples: dict[str, list[float]]  # by language
    peer_samples: dict[str, list[float]]
    copy_samples: list[float]
    read_samples: list[float] = field(default_factory=list)  # only for a case that hardly writes
    orders: dict[str, list[int]] = field(default_factory=dict)
    listed: bool = False

    @property
    def own_samples(self) -> list[float]:
        return self.samples.get("python") or self.samples["c"]

    @property
    def seconds(self) -> float:
        return statistics.median(self.own_samples)

    @property
    def noise(self) -> float:
        return max(map(noise_of, self.samples.values()))

    @property
    def noisy(self) -> bool:
        return self.noise >= NOISE_LIMIT

    @property
    def language_gap(self) -> float | None:
        """How far apart the times from C and from Python are."""
        times = sorted(map(statistics.median, self.samples.values()))
        return times[-1] / times[0] - 1 if len(times) > 1 else None

    @property
    def languages_disagree(self) -> bool:
        return (self.language_gap or 0) > AGREEMENT_LIMIT

    @property
    def is_calibrated(self) -> bool:
        return CALIBRATED_SECONDS[0] <= self.seconds <= CALIBRATED_SECONDS[1]

    @property
    def peers(self) -> dict[str, float]:
        return {name: statistics.median(samples) for name, samples in self.peer_samples.items()}

    @property
    def speedup(self) -> float | None:
        """Over the fastest peer."""
        return min(self.peers.values()) / self.seconds if self.peers else None

    @property
    def share_of_copy(self) -> float:
        return statistics.median(self.copy_samples) / self.seconds

    @property
    def traffic_seconds(self) -> float:
        """How long the machine takes just to move as many bytes."""
        return min(statistics.median(s) for s in (self.copy_samples, self.read_samples) if s)

    def bound(self, peak_flops: float | None) -> Bound:
        """`peak_flops` is that of float32, in which half types are computed too."""
        rate = (peak_flops or math.inf) / (2 if self.dtype == "float64" else 1)
        least = {"bandwidth": self.traffic_seconds, "arithmetic": self.flops / rate}
        resource = max(least, key=least.__getitem__)
        return Bound(resource, least[resource] / self.seconds)

    @property
    def bench_case(self) -> BenchCase:
        shapes, attributes, orders = (
            {k: tuple(v) if isinstance(v, list) else v for k, v in items.items()}
            for items in (self.shapes, self.attributes, self.orders)
        )
        return BenchCase(shapes, attributes, (self.dtype,), orders, self.listed)


# Written for readers of the file. Opwright itself works them out from the samples again.
_DERIVED = ("seconds", "noise", "noisy", "peers", "speedup", "share_of_copy", "bound")


@dataclass(frozen=True)
class Run:
    """One operator on one SKU."""

    op: str
    sku: Sku
    source_hash: str
    created: str
    calibrated: bool
    versions: dict[str, str]  # of the peers
    peak_flops: float | None  # in float32, on all threads
    measurements: list[Measurement]
    slower_because: str = ""  # of a baseline that replaced a faster one

    def to_json(self) -> dict[str, Any]:
        record = {"format_version": FORMAT_VERSION, **asdict(self)}
        if not self.slower_because:
            del record["slower_because"]
        for entry, measurement in zip(record["measurements"], self.measurements, strict=True):
            entry.update({name: getattr(measurement, name) for name in _DERIVED})
            entry["bound"] = asdict(measurement.bound(self.peak_flops))
        return {**record, "seal": _seal(record)}

    @staticmethod
    def from_json(record: Any, where: str) -> "Run":
        check_version(record, where)
        fields = {key: value for key, value in record.items() if key != "seal"}
        if record.get("seal") != _seal(fields):
            raise ValueError(
                f"{where} was edited by hand: its seal does not match. Run the benchmark again."
            )
        del fields["format_version"]
        entries = fields.pop("measurements")
        measurements = [
            Measurement(**{k: v for k, v in entry.items() if k not in _DERIVED})
            for entry in entries
        ]
        return Run(**{**fields, "sku": Sku(**fields["sku"]), "measurements": measurements})


def _seal(record: object) -> str:
    """A digest of the values, whatever their spelling: a formatter may turn 1.0 into 1."""
    canonical = json.loads(json.dumps(record), parse_int=float)
    return hashlib.sha256(json.dumps(canonical, sort_keys=True).encode()).hexdigest()


def check_version(record: Any, where: str) -> None:
    version = record.get("format_version") if isinstance(record, dict) else None
    if version != FORMAT_VERSION:
        fix = (
            "Upgrade Opwright."
            if isinstance(version, int) and version > FORMAT_VERSION
            else "It is not a benchmark's file."
        )
        raise ValueError(
            f"{where} has format_version {version}, and this release reads {FORMAT_VERSION}. {fix}"
        )


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}") from None


def write_json(path: Path, record: object) -> None:
    # One line for each list of numbers.
    text = re.sub(
        r"\[\n[-+\d.e,\s]+\]", lambda m: json.dumps(json.loads(m[0])), json.dumps(record, indent=1)
    )
    write_atomically(path, text + "\n")


def save(run: Run, folder: Path) -> None:
    write_json(folder / f"{run.op}.{run.sku.id}.json", run.to_json())


def load_folder(folder: Path, ops: Sequence[str] | None = None) -> list[Run]:
    paths = sorted(
        p for p in folder.glob("*.*.json") if ops is None or p.name.partition(".")[0] in ops
    )
    if not paths:
        which = f" of {', '.join(ops)}" if ops else ""
        raise ValueError(
            f"{folder} has no benchmark artifacts{which}. Write them there with --out."
        )
    return [Run.from_json(read_json(path), str(path)) for path in paths]
