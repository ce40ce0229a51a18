"""Opwright from somebody else's Bazel repository: tests/consumer, which calls it `@kit`.

The tests share one folder, and so one Bazel server and one build of the runtime under external/.
"""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from conftest import QUICK_RUNTIME, ROOT, Workspace

EXAMPLE = ROOT / "tests/consumer"
WRAPPER = shlex.quote(str(ROOT / "tools/bazel"))
SETTINGS = f"""\
startup --local_startup_timeout_secs=1200 --connect_timeout_secs=600
build --test_timeout=7200
{QUICK_RUNTIME}
"""
RIVAL_WHEEL = """\
load("@kit//rules:defs.bzl", "op_wheel")

op_wheel(name = "wheel", package = "rival", namespace = "rivals", version = "2.1rc1")
"""


@pytest.fixture(scope="module")
def _folder(tmp_path_factory):
    folder = Workspace(tmp_path_factory.mktemp("consumer") / "acme")
    shutil.copytree(EXAMPLE, folder.path, ignore=shutil.ignore_patterns("bazel-*"))
    folder.edit("WORKSPACE", '"../.."', json.dumps(str(ROOT)))
    folder.edit("tools/bazel", '"$(dirname "$0")/../../../tools/bazel"', WRAPPER)
    (folder.path / "user.bazelrc").write_text(SETTINGS)
    folder.run("git init -q && git add -A")
    yield folder
    restored(folder).run("tools/bazel clean --expunge")


def restored(folder):
    folder.run("git checkout -q . && git clean -qfd")
    return folder


def emptied(folder):
    """As a user starts: with no operator, no catalogue and no BUILD file."""
    restored(folder).run("rm -r ops BUILD.bazel normalise.c")
    return folder


def gaps(folder, command):
    findings = json.loads(folder.run(f"{command} --format json", check=False).stdout)["findings"]
    return {f["rule"]: f for f in findings if f["verdict"] == "GAP"}, findings


def build_wheel(folder, target, destination):
    done = folder.run(f"tools/bazel build {target}")
    return shutil.copy(folder.path / re.search(r"bazel-bin/\S+\.whl", done.stderr)[0], destination)


def write_rival(folder):
    """A third rms_norm, which triples. Returns the commands that mkop suggests."""
    said = folder.run(
        "tools/bazel run @kit//tools:mkop -- rms_norm --bare --brief Triples. --reference '3 * x' "
        "--approval 'this test'"
    ).stdout
    package = folder.path / "ops/rms_norm"
    more = 'bench = [{"x": (512, 512)}],\n    no_layouts = "not an image operator",\n    kind ='
    folder.edit("ops/rms_norm/BUILD.bazel", "kind =", more)
    for file, body in {"kernel.c": "x * 3;", "reference.py": "3 * x", "peers.py": "3 * x"}.items():
        text = re.sub("return ow_splat.*|raise .*", f"return {body}", (package / file).read_text())
        (package / file).write_text(text)
    folder.run("sed -i '/TODO(mkop)/d' ops/rms_norm/*")
    folder.edit("ops/catalogue.bzl", "TODO(mkop): a line for the release notes", "Triples.")
    return re.findall(r"^  (\S.*)", said, re.M)


def test_a_c_program_links_an_operator_and_no_python(_folder):
    example = restored(_folder)
    assert example.run("tools/bazel run //:normalise").stdout == "1.000 -5.000\n"
    libraries = example.run("readelf --dynamic bazel-bin/normalise").stdout
    assert not re.search("python|torch|opwright", "".join(re.findall("NEEDED.*", libraries)))


def test_the_examples_operators_pass_their_tests(_folder):
    tests = ["golden_test", "rms_norm_backward_golden_test", "py_test", "scaffold_test"]
    restored(_folder).run(f"tools/bazel test {' '.join(f'//ops/rms_norm:{t}' for t in tests)}")


def test_the_gate_confirms_a_reference_and_notices_a_change_after_approval(_folder):
    def verdicts():
        done = example.run("tools/bazel run //ops/rms_norm:gate -- --rules 'SPEC-(op|ap)'")
        return {f["rule"]: f for f in json.loads(done.stdout)["findings"]}

    example = restored(_folder)
    example.run("tools/bazel run @kit//tools:gate -- --all --approve")
    example.run("tools/bazel --tool buildifier -mode=check ops/rms_norm/BUILD.bazel")
    assert (example.path / "ops/rms_norm/backward_approval.json").exists()
    found = verdicts()
    assert [f["verdict"] for f in found.values()] == ["PASS", "PASS"], found
    assert "unchanged since" in found["SPEC-approval"]["message"]

    example.edit("ops/rms_norm/shared.py", "row_mean(x * x) + 1e-6)", "row_mean(x * x)) + 1e-6")
    found = verdicts()
    assert "torch_eager disagrees" in found["SPEC-opinion"]["message"]
    assert "reference: `root in shared.py` changed" in found["SPEC-approval"]["message"]


def test_the_tools_commands_lead_from_an_empty_repository_to_a_baseline(_folder, tmp_path):
    folder = emptied(_folder)
    test, gate = write_rival(folder)
    folder.run(test)
    found, findings = gaps(folder, f"{gate} --run")
    assert set(found) == {"BEN-baselined", "BEN-calibrated", "BEN-quiet", "RDY-baseline"}, found
    passes = {f["rule"] for f in findings if f["verdict"] == "PASS"}
    assert passes >= {"MUT-survivors", "EXEC-emulated", "EXEC-sanitizers", "COV-lines"}

    bench, update = found["BEN-baselined"]["fix"].replace("DIR", str(tmp_path)).split(", then ")
    timed = folder.run(f"{bench} --peer eager", check=False)
    assert not timed.returncode or "DISAGREE" in timed.stdout, timed.stdout + timed.stderr
    shown = folder.run(f"tools/bazel run @kit//bench -- --from {tmp_path}", check=False).stdout
    assert re.search(r"rms_norm +float32", shown), shown
    # A busy machine may spoil a timing, and nothing else.
    imported = folder.run(update, check=False)
    stored = (folder.path / "ops/rms_norm/baselines.json").exists()
    assert stored or "it is noisy" in imported.stderr, imported.stderr

    folder.edit("ops/rms_norm/kernel.c", "x * 3", "x * 4")
    failure = folder.run(test, check=False)
    log = (folder.path / "bazel-testlogs/ops/rms_norm/golden_test/test.log").read_text()
    assert failure.returncode
    assert folder.run(re.search("Repeat it with: (.*)", log)[1], check=False).returncode == 3


def test_three_wheels_with_an_rms_norm_each_share_a_process(_folder, workspace, tmp_path):
    wheels = [build_wheel(restored(_folder), "//:wheel", tmp_path)]
    write_rival(emptied(_folder))
    (_folder.path / "BUILD.bazel").write_text(RIVAL_WHEEL)
    wheels += [build_wheel(_folder, "//:wheel", tmp_path)]
    wheels += [build_wheel(workspace, "//python:wheel", tmp_path)]

    user = Workspace(tmp_path)
    user.run(f"{shlex.quote(sys.executable)} -m venv --without-pip venv")
    site = next(tmp_path.glob("venv/lib/*/site-packages"))
    (site / "pinned.pth").write_text(sysconfig.get_path("purelib"))  # for pip, NumPy and torch
    python = "env -u PYTHONPATH venv/bin/python"
    user.run(f"{python} -m pip install --no-index --no-compile {shlex.join(wheels)}")
    records = [path.read_text().splitlines() for path in site.glob("*.dist-info/RECORD")]
    paths = [line.split(",")[0] for record in records for line in record]
    assert (len(records), len(paths)) == (3, len(set(paths)))

    shutil.copy(Path(__file__).with_name("three_wheels.py"), tmp_path)
    user.run(f"{python} three_wheels.py")
    user.run("make -j2 -C exported check CFLAGS=-O0")
    tested = user.run(f"{python} -m opwright selftest --op acme::rms_norm").stdout
    assert "acme::rms_norm_backward" in tested, tested
    timed = user.run(f"{python} -m opwright bench --op rivals::rms_norm --peer eager", check=False)
    assert re.search(r"rivals::rms_norm +float32", timed.stdout), timed.stdout + timed.stderr
    (tmp_path / "typed.py").write_text("import acme, numpy\nacme.ops.rms_norm(numpy.ones(2))\n")
    checked = user.run(f"{python} -m mypy typed.py", check=False).stdout
    assert 'Missing positional argument "weight" in call to "rms_norm"' in checked

    shutil.copytree(site / "acme", tmp_path / "twin")
    user.edit("twin/__init__.py", "from acme", "from twin")
    refusal = user.run(f"{python} -c 'import acme, twin'", check=False).stderr
    assert "ImportError: twin and acme both define torch.ops.acme" in refusal

    header = (ROOT / "runtime/call/include/opwright/op.h").read_text()
    abi = re.search(r"OW_ABI_VERSION = (\d+)", header)[1]
    user.edit(site / "acme/_ops/manifest.json", f'"abi": {abi}\n', '"abi": 1\n')
    refusal = user.run(f"{python} -c 'import acme'", check=False).stderr
    assert re.search(r"ImportError: acme was built for .*ABI 1,.* Rebuild it", refusal), refusal

    user.run(f"{python} -m pip uninstall --yes acme-ops")
    rest = (
        "import numpy, opwright, rival; x = numpy.ones(1, 'f'); "
        "print(rival.ops.rms_norm(x), opwright.ops.rms_norm(x, 2 * x, 0))"
    )
    assert user.run(f'{python} -c "{rest}"').stdout == "[3.] [2.]\n"
    user.run(f"{python} -m pip uninstall --yes opwright")
    refusal = user.run(f"{python} -c 'import rival'", check=False).stderr
    assert "ImportError: rival was built for opwright" in refusal


def test_a_wrong_wheel_is_refused(_folder):
    example = restored(_folder)
    faults = {
        'package = "torch"': "the package 'torch' is reserved",
        'package = "a", namespace = "aten"': "the namespace 'aten' is reserved",
        'package = "a", deps = ["//ops/rms_norm"]': "give an operator's :py",
    }
    (example.path / "BUILD.bazel").write_text(
        'load("@kit//rules:defs.bzl", "op_wheel")\n'
        + "".join(f'op_wheel(name = "w{k}", version = "{k}", {f})\n' for k, f in enumerate(faults))
    )
    errors = example.run("tools/bazel build --keep_going //:all", check=False).stderr
    assert [wanted for wanted in faults.values() if wanted not in errors] == []


def test_what_is_private_cannot_be_used(_folder):
    example = restored(_folder)
    example.edit("ops/rms_norm/BUILD.bazel", '["//visibility:public"]', "None")
    private = ["@kit//python:compiler", "@kit//ops/add:add.sources", "//ops/rms_norm:py"]
    (example.path / "BUILD.bazel").write_text(f'filegroup(name = "uses", srcs = {private})\n')
    (example.path / "ops/BUILD.bazel").write_text('load("@kit//toolchains:c.bzl", "COPTS")\n')
    errors = example.run("tools/bazel build --nobuild -k //:uses //ops:all", check=False).stderr
    assert [label for label in private if f"{label}' is not visible" not in errors] == []
    assert "c.bzl is not visible for loading" in errors


def test_an_operator_may_be_in_any_package_and_need_more_packages(_folder):
    folder = emptied(_folder)
    write_rival(folder)
    folder.run("mv ops/rms_norm/BUILD.bazel ops/rms_norm/BUILD && mv ops kernels")
    found, _ = gaps(folder, "tools/bazel run @kit//tools:gate -- rms_norm --phase scaffold")
    assert list(found) == ["SCF-catalogue"]

    folder.run("echo six==1.16.0 > requirements.txt && touch BUILD.bazel")
    folder.edit("WORKSPACE", "toolchains()", 'toolchains(requirements = "//:requirements.txt")')
    folder.edit("kernels/rms_norm/BUILD", "kind =", 'oracles = {"six": "1.16"},\n    kind =')
    folder.run("tools/bazel test //kernels/rms_norm:golden_test")


def scaffold_and_analyse(folder, bazel, repository, **environment):
    """All that does not compile the runtime, which is other work under each repository name."""
    said = folder.run(f"{bazel} run {repository}//tools:mkop -- fresh", **environment).stdout
    assert f"  {bazel} run {repository}//tools:gate -- fresh" in said
    (folder.path / "BUILD.bazel").write_text(RIVAL_WHEEL.replace("@kit", repository))
    folder.run(f"{bazel} build --nobuild //... {repository}//bench", **environment)
    folder.run(f"{bazel} build //ops/fresh:fresh.sources //:wheel.package", **environment)


def without_a_registry(folder, scratch):
    """Flags that take Debian's rule sets for the modules, where the wrapper uses those."""
    modules = json.loads(folder.run("tools/bazel --locate rule_sets").stdout)
    if not modules:
        return []
    # Bazel's own module names these, and nothing that is built here uses them.
    for name in ("apple_support", "buildozer", "protobuf", "rules_java", "rules_proto", "zlib"):
        modules[name] = scratch / name
        Path(modules[name]).mkdir()
        Path(modules[name], "MODULE.bazel").write_text(f'module(name = "{name}")\n')
    overrides = [f"--override_module={name}={path}" for name, path in modules.items()]
    return [f"--registry={scratch.as_uri()}", *overrides]


def test_it_is_a_module_too(_folder, tmp_path):
    folder = emptied(_folder)
    flags = ["--noenable_workspace", *without_a_registry(folder, tmp_path)]
    folder.run("rm WORKSPACE")
    folder.edit(".bazelrc", "--noenable_bzlmod", shlex.join(flags))
    (folder.path / "MODULE.bazel").write_text(
        'bazel_dep(name = "opwright", repo_name = "kit")\n'
        f'local_path_override(module_name = "opwright", path = {json.dumps(str(ROOT))})\n'
    )
    scaffold_and_analyse(folder, "tools/bazel", "@kit")


def test_bazel_needs_no_wrapper(_folder, tmp_path, monkeypatch):
    folder = emptied(_folder)
    monkeypatch.syspath_prepend(ROOT / "tools/bootstrap")
    from packages import conda_program

    command = os.environ.get("BAZEL_REAL")
    if not command:
        prefix = conda_program("bazel", (ROOT / ".bazelversion").read_text().strip())
        monkeypatch.setenv("JAVA_HOME", str(prefix / "lib/jvm"))
        command = f"'{prefix}/bin/bazel-real' '--output_user_root={prefix}/share/bazel'"
    command += " --host_jvm_args=-DBAZEL_TRACK_SOURCE_DIRECTORIES=1"  # to keep the wrapper's server
    (tmp_path / "bazel").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    (tmp_path / "bazel").chmod(0o755)
    monkeypatch.delenv("OPWRIGHT_BAZEL", raising=False)
    with (folder.path / ".bazelrc").open("a") as settings:
        settings.write("build --noincompatible_sandbox_hermetic_tmp\n")  # ROOT may be in /tmp
    # Under this name, the repository's folder could hide the Python package.
    folder.run("rm -r tools && sed -i s/kit/opwright/ WORKSPACE")
    scaffold_and_analyse(folder, "bazel", "@opwright", PATH=f"{tmp_path}:{os.environ['PATH']}")
