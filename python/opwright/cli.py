"""The `opwright` command."""

import argparse
import importlib.util
import io
import sys
import textwrap
from pathlib import Path

import opwright
from opwright import extension, registry
from opwright.bench import options as bench_options
from opwright.contract.describe import facts, python_parameters
from opwright.contract.model import key_of
from opwright.files import user_path
from opwright.modules import options as module_options
from opwright.verification import command as verification

_C_FOLDERS = {
    "cmake-dir": ("share/cmake/opwright", "the value for CMake's opwright_DIR"),
    "pkg-config-dir": ("share/pkgconfig", "the folder for PKG_CONFIG_PATH"),
    "include-dir": ("include", "the folder of the headers"),
    "lib-dir": ("_lib", "the folder of libopwright_ops.so and libopwright.so"),
}


def _list_operators(options: argparse.Namespace) -> int:
    for entry in registry.select(options.op):
        contract = entry.contract
        name = key_of(entry.namespace, contract.functional_name)
        print(f"{name}({python_parameters(contract)})")
        lines = [contract.brief, *(f"{label}: {fact}" for label, fact in facts(contract))]
        lines += [f"In place: {entry.name}_"] if contract.inplace else []
        if contract.cuda_dtypes and not (entry.folder / "cuda.so").exists():
            lines.append("This installation was built without CUDA.")
        for line in lines:
            print(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="      "))
        print()
    return 0


def _selftest(options: argparse.Namespace) -> int:
    from opwright.selftest import selftest

    return selftest(options.op, options.device, options.case)


def _bench(options: argparse.Namespace) -> int:
    if options.models or options.model or options.quantized:
        if not importlib.util.find_spec("opwright.bench.models"):
            raise ValueError("an operator's :bench has no models. Run //bench.")
        suite = "quantized" if options.quantized else "models"
        return importlib.import_module(f"opwright.bench.{suite}.command").bench(options)
    from opwright.bench.command import bench

    return bench(options)


def _first_run(options: argparse.Namespace) -> int:
    from opwright.first_run.command import first_run

    return first_run(options)


def _export(options: argparse.Namespace) -> int:
    if not importlib.util.find_spec("torch") or not importlib.util.find_spec("opwright.export"):
        raise ValueError(
            "exporting needs torch, and the whole package: the wheel, or //python:export"
        )
    if options.hf is None:
        if options.weights or options.max_length is not None:
            raise ValueError("--weights and --max-length are for a language model: pass --hf NAME")
        from opwright.export.command import export

        return export(options.program, options.out, options.name, options.trust_size_one)
    if options.trust_size_one:
        raise ValueError("--trust-size-one is for a .pt2 file. Leave it out with --hf.")
    if not importlib.util.find_spec("transformers"):
        raise ValueError("--hf needs transformers: pip install transformers")
    from opwright.export.hub import export_pretrained

    return export_pretrained(
        options.hf, options.out, options.name, options.weights or "float32", options.max_length
    )


def _config(options: argparse.Namespace) -> int:
    if not (registry.PACKAGE / "share").is_dir():
        raise ValueError("only the wheel has the C library. In Bazel, depend on //ops/NAME.")
    if options.folder:
        print(registry.PACKAGE / options.folder)
    else:
        for flag, (folder, _) in _C_FOLDERS.items():
            print(f"{flag}: {registry.PACKAGE / folder}")
    return 0


def _add_first_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--device", choices=["cpu", "cuda"], default="cuda")
    add(
        "--out", type=user_path, required=True, metavar="DIR", help="a new folder, or one to resume"
    )
    add("--minutes", type=float, default=10, help="the time limit; by default %(default)s")
    add("--jobs", type=int, help="the most checks at once; by default one for each processor")
    add(
        "--patience",
        type=float,
        default=60,
        metavar="SECONDS",
        help="a case that takes longer has hung; by default %(default)s",
    )


def _add_export_options(parser: argparse.ArgumentParser) -> None:
    source, add = parser.add_mutually_exclusive_group(required=True), parser.add_argument
    source.add_argument(
        "program", nargs="?", type=Path, metavar="MODEL.pt2", help="from torch.export.save"
    )
    source.add_argument(
        "--hf",
        metavar="NAME",
        help="a causal language model on the Hugging Face hub, or its folder",
    )
    add("-o", "--out", required=True, metavar="DIR", help="the folder to write")
    add("--name", default="model", help="the prefix in C; by default %(default)s")
    add(
        "--weights",
        choices=["float32", "bfloat16", "int8", "int4"],
        help="with --hf: how they are stored; by default float32",
    )
    add(
        "--max-length",
        type=int,
        metavar="TOKENS",
        help="with --hf: the longest text; by default 4096, or the model's limit if that is lower",
    )
    add(
        "--trust-size-one",
        action="store_true",
        help="allow a dynamic size of 1: the model's Python does not treat it apart",
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="opwright", description="List, test and time operators; verify kernels; export models."
    )
    parser.add_argument("--version", action="version", version=opwright.__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    ops = commands.add_parser("ops", help="list the operators and what they support")
    ops.set_defaults(run=_list_operators)
    selftest = commands.add_parser("selftest", help="run the golden matrix on this machine")
    selftest.set_defaults(run=_selftest)
    selftest.add_argument("--case", metavar="ID", help="only this case, as a failure names it")
    bench = commands.add_parser("bench", help="check each result, then time it beside its peers")
    bench.set_defaults(run=_bench)
    first_run = commands.add_parser("first-run", help="test and time everything on a new GPU")
    first_run.set_defaults(run=_first_run)
    for command in (ops, selftest, bench, first_run):
        command.add_argument(
            "--op",
            action="append",
            metavar="NAME",
            help="only this operator, or NAMESPACE::NAME of another wheel; may be repeated",
        )
    for command in (selftest, bench):
        command.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    bench_options.add_to(bench)
    _add_first_run_options(first_run)
    module_options.add_to(commands.add_parser("modules", help="check and compare module files"))
    verification.add_to(commands.add_parser("verify", help="hold any kernel to a reference"))
    export = commands.add_parser("export", help="write a model as a folder of C")
    export.set_defaults(run=_export)
    _add_export_options(export)
    config = commands.add_parser("config", help="say where the C headers and library are")
    config.set_defaults(run=_config)
    only = config.add_mutually_exclusive_group()
    for flag, (folder, what) in _C_FOLDERS.items():
        only.add_argument(f"--{flag}", dest="folder", action="store_const", const=folder, help=what)
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a user's text, in any locale
    try:
        if options.run in (_list_operators, _selftest, _bench, _first_run, _export):
            extension.import_installed()
        return int(options.run(options))
    except BrokenPipeError:
        return 141
    except (ValueError, OSError) as error:
        print(f"opwright: {error}", file=sys.stderr)
        return 2
