"""`opwright bench --models`."""

import argparse
import contextlib
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from opwright.bench import machine
from opwright.bench.artifact import Sku
from opwright.bench.models import identity, record, report, zoo
from opwright.bench.models.contest import Contest
from opwright.bench.models.processes import Forker, WorkerError
from opwright.bench.models.record import OUR_MODES, TRAINERS, ModelRun
from opwright.bench.options import MODEL_PEERS, default_folder
from opwright.files import write_atomically

_INSTALL = "pip install 'opwright[models]'"


def _check(options: argparse.Namespace) -> None:
    flags = ["op", "dtype", "calibrate", "compare", "memory", "report"]
    refused = [f"--{flag}" for flag in flags if getattr(options, flag)]
    refused += ["--device cuda"] * (options.device != "cpu")
    refused += [f"--lang {options.lang}"] * (options.lang != "python")
    refused += [f"--peer {peer}" for peer in options.peer or [] if peer not in MODEL_PEERS]
    refused += ["--profile SECONDS"] * isinstance(options.profile, float)
    if refused:
        raise ValueError(f"{', '.join(refused)} is for operators, and does not go with models")
    if options.training and (frozen := set(options.peer or []) - set(TRAINERS)):
        raise ValueError(f"{', '.join(sorted(frozen))} cannot train; supported: eager, inductor")
    if options.resume and not options.out:
        raise ValueError("--resume needs --out, with the folder of the earlier run")


def _modules(cases: Sequence[zoo.Case], installed: Mapping[str, str]) -> list[str]:
    """What is imported before any clock starts."""
    modules = {"torch": "torch"}
    if any(zoo.MODELS[case.model].architecture for case in cases):
        modules["transformers"] = "transformers.modeling_utils"
    if missing := [package for package in modules if package not in installed]:
        raise ValueError(f"the models need {' and '.join(missing)}: {_INSTALL}")
    return list(modules.values())


def _finished(path: Path, identities: Mapping[str, str], profile: bool) -> ModelRun | None:
    if not path.exists():
        return None
    run = record.load(path)
    measured = {name: result.identity for name, result in run.results.items()}
    has_profile = run.explanation and run.explanation.profile
    return run if identities.items() <= measured.items() and (has_profile or not profile) else None


def _measure(
    cases: Sequence[zoo.Case], options: argparse.Namespace, sku: Sku, folder: Path
) -> list[ModelRun]:
    versions, profile = identity.versions(), bool(options.profile)
    forker = Forker(_modules(cases, versions), sku)
    peers = [peer for peer in MODEL_PEERS if peer in (options.peer or MODEL_PEERS)]
    names = [name for name in (*OUR_MODES, *peers) if name in TRAINERS or not options.training]
    for peer in identity.NEEDS.keys() & names:
        if missing := [package for package in identity.NEEDS[peer] if package not in versions]:
            install = "pip install --no-deps openvino" if missing == ["openvino"] else _INSTALL
            print(f"{peer} is skipped, for want of {' and '.join(missing)}: {install}")
            names.remove(peer)
    identities = {name: identity.of(name, sku) for name in names}
    folder.mkdir(parents=True, exist_ok=True)
    runs = []
    with contextlib.closing(forker):
        for case in cases:
            path = record.path_of(case.name, sku, folder)
            if options.resume and (earlier := _finished(path, identities, profile)):
                runs.append(earlier)
                continue
            caches, log = folder / "caches" / case.name, folder / f"{case.name}.log"
            log.write_text("")
            for name in () if options.resume else identities:
                shutil.rmtree(caches / name, ignore_errors=True)
            contest = Contest(case, identities, forker, caches, log)
            try:
                contest.run(profile)
            except WorkerError as error:
                raise ChildProcessError(f"{case.name} was not built: {error}. See {log}.") from None
            finally:
                if not options.out:
                    shutil.rmtree(caches.parent, ignore_errors=True)
            runs.append(
                ModelRun(
                    *(case.name, sku, versions, contest.results, contest.failures),
                    *(contest.explanation, contest.dynamo_seconds),
                )
            )
            runs[-1].save(folder)
    return runs


def _stored(folder: Path, wanted: Sequence[zoo.Case] | None) -> list[ModelRun]:
    order = {name: number for number, name in enumerate(zoo.MODELS)}
    runs = [
        run
        for run in map(record.load, sorted(folder.glob("*.json")))
        if wanted is None or run.model in [case.name for case in wanted]
    ]
    if not runs:
        raise ValueError(f"{folder} has no artifacts of these models. Write them there with --out.")
    return sorted(runs, key=lambda run: order.get(run.model, len(order)))


def bench(options: argparse.Namespace) -> int:
    _check(options)
    cases = zoo.select(options.model, options.layers, options.training)
    folder = (options.source or options.out or default_folder()) / "models"
    if options.source:
        runs = _stored(folder, cases if options.model or options.layers else None)
    else:
        runs = _measure(cases, options, machine.cpu_sku(), folder)
    text = report.render(runs, bool(options.profile))
    if not options.source:
        write_atomically(folder / "report.md", text)
    print(f"{text}\nArtifacts: {folder}")
    return int(any(name in run.failures for run in runs for name in OUR_MODES))
