"""--config=hermetic and --config=remote_exec, against a real server."""

import functools
import os
import platform
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import cache_server
import pytest
from action_log import logged
from execution_server import serving

from conftest import QUICK_RUNTIME, ROOT, clone

pytestmark = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="the toolchain is for x86-64"
)

TEST, CODE = "//ops/flip:golden_test", "//ops/flip:flip.code"
REMOTELY = "--config=remote_exec --disk_cache= --noremote_local_fallback"


def properties(outcome):
    (test,) = (a for a in outcome.actions if a["mnemonic"] == "TestRunner")
    return {each["name"]: each["value"] for each in test["platform"]["properties"]}


def runners(outcome):
    return {action["runner"] for action in outcome.actions}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    sandbox = [ROOT / "tools/bazel", "--tool", "bwrap", "--unshare-all", "--bind", "/", "/", "true"]
    if subprocess.run(sandbox).returncode:
        pytest.skip("this machine allows no sandbox for a worker")
    with serving(tmp_path_factory.mktemp("server")) as server:
        yield server


def _machine(folder, **environment):
    workspace = clone(folder / "opwright")
    workspace.run(f"echo '{QUICK_RUNTIME}' >>user.bazelrc")
    yield functools.partial(logged, workspace, folder / "actions.json", **environment), workspace
    workspace.run("tools/bazel clean --expunge", **environment)


@pytest.fixture(scope="module")
def laptop(tmp_path_factory, server):
    yield from _machine(tmp_path_factory.mktemp("laptop"), OPWRIGHT_REMOTE_EXECUTOR=server.url)


@pytest.fixture(scope="module")
def first_run(laptop):
    return laptop[0]("test", f"{REMOTELY} {TEST}")


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """A machine with no compiler, and with its checkout and its tools in other places."""
    folder = tmp_path_factory.mktemp("other")
    (folder / "bin").mkdir()
    for program in (p for place in os.get_exec_path()[::-1] for p in Path(place).glob("*")):
        if not program.name.endswith(("cc", "++", "gcc-12")):
            (folder / "bin" / program.name).unlink(missing_ok=True)
            (folder / "bin" / program.name).symlink_to(program)
    assert not shutil.which("gcc", path=folder / "bin")
    (folder / "tools").symlink_to(Path(sys.prefix).resolve().parent)
    yield from _machine(folder, PATH=str(folder / "bin"), OPWRIGHT_TOOLS=str(folder / "tools"))


def test_an_operator_is_built_and_tested_by_workers(first_run):
    assert runners(first_run) == {"remote"}
    assert {"OpGenerate", "CppCompile", "CppLink", "TestRunner"} <= {
        action["mnemonic"] for action in first_run.actions
    }


def test_another_machine_has_the_same_keys_in_a_grpc_cache(first_run, server, other):
    flags = f"--config=hermetic --config=remote --remote_cache={server.url} --disk_cache="
    outcome = other[0]("build", f"{flags} {TEST}")
    assert runners(outcome) == {"remote cache hit"}
    assert len(outcome.actions) == len(first_run.actions) - 1


def test_another_machine_compiles_the_same_bytes_when_the_server_is_down(first_run, laptop, other):
    bazel, workspace = other
    workspace.run("rm -rf bazel-bin/ops/flip")
    with socket.create_server(("127.0.0.1", 0)) as closed:
        url = f"grpc://127.0.0.1:{closed.getsockname()[1]}"
    flags = f"--config=remote_exec --remote_executor={url} --disk_cache="
    outcome = bazel("build", f"{flags} {CODE}")
    assert "does not answer (Connection refused), so this build is local" in outcome.output
    assert CODE in outcome.executed("CppCompile")
    assert not runners(outcome) & {"remote", "remote cache hit"}
    objects = list(workspace.path.glob("bazel-bin/ops/flip/_objs/*/*.o"))
    assert objects
    for built in objects:
        assert (
            built.read_bytes() == (laptop[1].path / built.relative_to(workspace.path)).read_bytes()
        )


def test_a_result_is_not_served_for_another_isa(first_run, laptop):
    outcome = laptop[0]("test", f"{REMOTELY} {TEST}", OPWRIGHT_WORKER_ISA="baseline")
    assert (outcome.executed("CppCompile"), outcome.executed("TestRunner")) == (set(), {TEST})
    assert properties(outcome) == {"opwright-isa": "baseline"} != properties(first_run)


def test_a_gpu_test_asks_for_a_gpu(first_run, laptop):
    """This server ignores that, and its workers have none."""
    outcome = laptop[0]("test", f"{REMOTELY} --config=gpu //ops/flip:cuda_test", check=False)
    assert "1 fails remotely" in outcome.output
    assert outcome.executed("CudaCompile")
    assert runners(outcome) <= {"remote", "remote cache hit"}
    assert properties(outcome)["opwright-gpu"] == "cuda"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_and_a_password(first_run, server, laptop, tmp_path):
    bazel, workspace = laptop
    (workspace.path / "probe").mkdir()
    (workspace.path / "probe/BUILD.bazel").write_text('cc_library(name="probe", srcs=["a.c"])')
    (tmp_path / "wrong").write_text("machine 127.0.0.1 login bazel password wrong\n")

    def build_anew(netrc):
        (workspace.path / "probe/a.c").write_text(f'char login[] = "{netrc.name}";\n')
        flags = (
            f"--config=remote_exec --disk_cache= --tls_certificate={front.folder}/certificate.pem"
        )
        return bazel("build", f"{flags} //probe", OPWRIGHT_REMOTE_EXECUTOR=front.url, NETRC=netrc)

    with cache_server.serving(tmp_path / "front", server.url) as front:
        accepted, refused = build_anew(front.netrc), build_anew(tmp_path / "wrong")
    assert runners(accepted) == {"remote"}
    assert front.password not in accepted.output + str(accepted.actions)
    assert refused.executed("CppCompile") == {"//probe:probe"}
    assert "remote" not in runners(refused)
    assert "UNAUTHENTICATED" in refused.output


def test_a_worker_without_the_isa_fails_the_test():
    done = subprocess.run(
        [sys.executable, ROOT / "testing/harness/pytest_main.py", "--version"],
        env=os.environ | {"OPWRIGHT_NEEDED_FEATURES": "sse2 avx1024"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.partition(".")[0]) == (1, "This machine lacks avx1024")


@pytest.mark.parametrize(
    ("url", "complaint"),
    [("grpc://me:hunter2@127.0.0.1", "credentials in ~/.netrc"), ("http://hunter2", "grpc, grpcs")],
)
def test_a_wrong_url_is_refused_and_not_repeated(laptop, url, complaint):
    outcome = laptop[0]("build", REMOTELY, check=False, OPWRIGHT_REMOTE_EXECUTOR=url)
    assert (outcome.returncode, complaint in outcome.output) == (1, True)
    assert "hunter2" not in outcome.output
