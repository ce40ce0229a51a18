"""The remote cache, and what may and may not be taken from a cache. See docs/cache.md."""

import functools
import gzip
import json
import os
import re
import shlex
import shutil
import socket
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from action_log import logged
from cache_server import Server, serving

from conftest import ROOT

CI_RESULTS = os.environ.get("OPWRIGHT_CI_RESULTS")
READING = "--config=remote"
WRITING = "--config=remote --remote_upload_local_results"
REMOTE, DISK = "remote cache hit", "disk cache hit"


class Record:
    """Bazel's account of one command, from its build events."""

    def __init__(self, path):
        self.events = [json.loads(line) for line in path.read_text().splitlines()]
        (metrics,) = self.all("buildMetrics")
        runners = metrics["actionSummary"].get("runnerCount", [])
        self.processes = Counter({runner["name"]: runner.get("count", 0) for runner in runners})
        # Bazel makes links and writes fixed texts itself. No cache ever holds those.
        self.internal = self.processes.pop("internal", 0)
        self.processes.pop("total", 0)
        self.tests = self.all("testResult")

    def all(self, kind):
        return [event[kind] for event in self.events if kind in event]

    def option(self, name, default=None):
        (parsed,) = self.all("optionsParsed")
        given = [o.partition("=")[2] for o in parsed["cmdLine"] if o.startswith(f"--{name}=")]
        return [default, *given][-1]


@pytest.fixture
def bazel(workspace, tmp_path):
    return functools.partial(logged, workspace, tmp_path / "actions.json")


def hand_over(disk_cache, server):
    """Gives the server what the disk cache has and it lacks."""
    for kind in ("ac", "cas"):
        (server.store / kind).mkdir(parents=True, exist_ok=True)
        for entry in (disk_cache / kind).glob("*/*"):
            if not (target := server.store / kind / entry.name).exists():
                try:
                    os.link(entry, target)
                except OSError:  # another file system
                    shutil.copyfile(entry, target)


# This comes first, while the clone has no output base.
@pytest.mark.skipif(not CI_RESULTS, reason="it needs the cache that .ci/run has filled")
def test_a_second_clone_takes_its_results_from_the_cache(workspace, tmp_path, capsys):
    results = Path(CI_RESULTS)
    server = Server(results / "server")
    built, tested = Record(results / "build.json"), Record(results / "bazel.json")
    first = built.processes + tested.processes
    uploads = [r for r in server.requests() if r[0] == "PUT" and r[1].startswith("/ac/")]
    assert len(uploads) >= 0.95 * (first.total() - first[DISK] - first[REMOTE]), first
    # Bazel uploads only what it executes. On a fresh machine that is everything.
    if first[DISK]:
        hand_over(ROOT / Path(built.option("disk_cache")).expanduser(), server)

    selection = shlex.join((results / "selection").read_text().splitlines())
    done = workspace.run(
        f"tools/bazel test {READING} --remote_cache={server.url} --disk_cache= --keep_going "
        f"--test_timeout={tested.option('test_timeout', -1)} "  # it is part of a test's key
        f"--build_event_json_file='{tmp_path}/second.json' {selection}",
        check=False,
        NETRC=str(server.netrc),
    )
    second = Record(tmp_path / "second.json")
    actions, action_hits = max(first.total(), second.processes.total()), second.processes[REMOTE]
    tests = max(len(tested.tests), len(second.tests))
    test_hits = sum(test["executionInfo"].get("cachedRemotely", False) for test in second.tests)
    with capsys.disabled():
        print(
            f"\nThe first checkout uploaded {len(uploads)} results, and had {first[DISK]} on disk."
            f"\nThe second clone took {action_hits} of {actions} actions and {test_hits} of {tests}"
            f" test results from nginx. Another {second.internal} actions are internal to Bazel."
        )
    assert not second.processes[DISK]
    assert action_hits >= 0.95 * actions > 0, second.processes
    assert test_hits >= 0.95 * tests > 0
    assert done.returncode == 0, done.stderr[-4000:]


def test_editing_a_kernel_reruns_only_its_operator_and_what_bundles_it(workspace, bazel):
    edited, other = "//ops/flip", "//ops/crop"
    targets = f"{edited}:golden_test {other}:golden_test {other}:py //runtime/tests:parallel_test"
    bazel("test", targets)
    workspace.edit("ops/flip/kernel.c", "x.height - 1 - y", "x.height - y - 1")
    # A cache hit counts too: the action was out of date.
    rerun = {(a["targetLabel"], a["mnemonic"]) for a in bazel("test", targets).actions}
    assert {label.partition(":")[0] for label, _ in rerun} == {edited}
    assert "CppCompile" in {mnemonic for _, mnemonic in rerun}


def users_of(workspace, pattern):
    """Every target that depends on one whose label matches, however indirectly."""
    # Bazel's own rdeps() would fetch the tools of `bazel coverage`.
    query = "tools/bazel query --output=graph --nograph:factored --graph:node_limit=-1 '//...:*'"
    users = defaultdict(set)
    for user, used in re.findall(r'"(.*)" -> "(.*)"', graph := workspace.run(query).stdout):
        users[used].add(user)

    @functools.cache
    def all_users(label):
        return users[label].union(*map(all_users, users[label]))

    labels = set(re.findall(r'"(//[^"]*)"', graph))
    return {label: all_users(label) for label in labels if re.fullmatch(pattern, label)}


def test_no_kernel_is_an_input_of_another_operator_or_of_the_toolkit(workspace):
    """Bazel reruns only what depends on a file, so this bounds the reruns of every kernel."""
    kernels = users_of(workspace, r"//ops/.*kernel\.cu?")
    assert {"//ops/flip:done_test", "//python:wheel"} <= kernels["//ops/flip:kernel.c"]
    for kernel, users in kernels.items():
        foreign = {user for user in users if user.partition(":")[0] != kernel.partition(":")[0]}
        spared = r"//(ops/|(runtime|rules|tools|toolchains)(?!.*/(tests|engines):))"
        assert not [user for user in foreign if re.match(spared, user)], kernel


PROBE = """
load("@rules_cc//cc:defs.bzl", "cc_test")
load("//testing/harness:pytest.bzl", "pytest_test")

cc_test(name = "c_test", srcs = ["c_test.c"])
pytest_test(name = "py_test", srcs = ["py_test.py"])
"""
PROBE_TESTS = {"//probe:c_test", "//probe:py_test"}


@pytest.fixture
def probe(workspace, tmp_path):
    """A user's C test and Python test, with a text that no cache has seen."""
    (workspace.path / "probe").mkdir()
    for name, text in {
        "BUILD.bazel": PROBE,
        "c_test.c": f"int main(void) {{ return 0; }}  // {os.urandom(8).hex()}\n",
        "py_test.py": f"def test_nothing(): pass  # {os.urandom(8).hex()}\n",
    }.items():
        (workspace.path / "probe" / name).write_text(text)


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "server") as server:
        yield server


def reaching(server):
    return {"OPWRIGHT_REMOTE_CACHE": server.url, "NETRC": str(server.netrc)}


def forget(workspace):
    """Leaves the probe's results to the remote cache, as on a new machine."""
    workspace.run("rm -rf bazel-bin/probe bazel-testlogs/probe")


def test_the_cache_is_written_only_when_asked_and_no_log_has_the_password(
    workspace, probe, server, bazel, tmp_path
):
    def test(access):
        forget(workspace)
        flags = f"{access} --disk_cache= --build_event_json_file='{tmp_path}/events'"
        return bazel("test", f"{flags} --announce_rc //probe:all", **reaching(server))

    assert test(READING).executed("TestRunner") == PROBE_TESTS
    assert {(method, status) for method, _, status in server.requests()} == {
        ("HEAD", "401"),  # the wrapper's, to see that it is up
        ("GET", "404"),
    }
    assert not server.store.exists()

    written = test(WRITING)
    assert written.executed("TestRunner") == PROBE_TESTS
    base = (workspace.path / "bazel-out").resolve().parents[2]
    logs = [tmp_path / "events", tmp_path / "actions.json", base / "java.log", base / "command.log"]
    texts = [written.output.encode(), *(log.read_bytes() for log in logs)]
    texts.append(gzip.decompress((base / "command.profile.gz").read_bytes()))
    assert not any(server.password.encode() in text for text in texts)

    assert {action["runner"] for action in test(READING).actions} == {REMOTE}


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("http://me:hunter2@127.0.0.1", "put credentials in ~/.netrc"),
        ("http://127.0.0.1/?key=hunter2", "put credentials in ~/.netrc"),
        ("hunter2", "is not the URL of a cache"),
        ("http://127.0.0.1:hunter2", "is not the URL of a cache"),
        ("http://127.0.0.1/\nbuild --hunter2", "is not the URL of a cache"),
    ],
)
def test_a_wrong_url_is_refused_and_not_repeated(bazel, url, complaint):
    outcome = bazel("build", READING, check=False, OPWRIGHT_REMOTE_CACHE=url)
    assert outcome.returncode == 1
    assert complaint in outcome.output
    assert "hunter2" not in outcome.output


@pytest.fixture
def machine(workspace, tmp_path):
    """Stand-ins for this machine's processor, GPU and compiler, which a test may change."""
    folder = tmp_path / "machine"
    folder.mkdir()
    facts = {"cpuinfo": "flags : sse2 avx2\n", "gpu": "", "version": "gcc 1", "libc": "2.36"}
    for name, text in facts.items():
        (folder / name).write_text(text)
    for name, script in {
        "nvidia-smi": f"cat '{folder}/gpu'",
        "gcc": f"""case "$1" in
            --version) {shutil.which("gcc")} --version; cat '{folder}/version' ;;
            -print-file-name=libc.so.6) echo '{folder}/libc' ;;
            *) exec {shutil.which("gcc")} "$@" ;;
        esac""",
    }.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    workspace.edit("tools/bootstrap/identity.py", "/proc/cpuinfo", str(folder / "cpuinfo"))
    return folder


def test_another_machine_shares_compilations_but_no_test_result(
    workspace, probe, server, machine, bazel
):
    # Another workspace has none of our .bazelrc.
    (workspace.path / ".bazelrc").write_text("common --noenable_bzlmod\nimport user.bazelrc\n")
    environment = reaching(server) | {"PATH": f"{machine}:{os.environ['PATH']}", "CC": "gcc"}

    def executed():
        outcome = bazel("test", f"{WRITING} --disk_cache= //probe:all", **environment)
        return outcome.executed("CppCompile"), outcome.executed("TestRunner")

    everything = ({"//probe:c_test"}, PROBE_TESTS)
    assert executed() == everything
    forget(workspace)
    assert executed() == (set(), set())

    # One Bazel server and one output base see all of these machines.
    (machine / "cpuinfo").write_text("flags : sse2 avx2 avx512f\n")
    assert executed() == (set(), PROBE_TESTS)
    forget(workspace)
    (machine / "gpu").write_text("NVIDIA H100")
    assert executed() == (set(), PROBE_TESTS)
    for part in ("version", "libc"):
        (machine / part).write_text("newer")
        assert executed() == everything


def test_without_the_wrapper_our_tests_are_not_shared(workspace, probe, server, bazel):
    # The rules know by this variable that the wrapper has named the machine.
    flags = f"{WRITING} --disk_cache= --repo_env=OPWRIGHT_BAZEL= //probe:py_test"
    for _ in range(2):
        forget(workspace)
        assert bazel("test", flags, **reaching(server)).executed("TestRunner")


def test_a_benchmark_is_measured_each_time(workspace, server, bazel, tmp_path):
    # No action or test, whose result could be kept, has a benchmark among its inputs.
    benchmarks = users_of(workspace, r"//(ops/.*[:_]bench|bench:(bench|demo))")
    assert "//ops/add:bench" in benchmarks
    assert not any(benchmarks.values())

    def measure():
        options = f"--dtype int8 --lang c --peer pillow --out '{tmp_path}/run'"
        done = bazel("run", f"{WRITING} //ops/add:bench -- {options}", **reaching(server))
        (artifact,) = (tmp_path / "run").glob("add.*.json")
        return done.actions, json.loads(artifact.read_text())["measurements"][0]["samples"]

    _, first = measure()
    actions, second = measure()
    assert not actions
    assert first != second


def test_the_build_goes_on_without_the_cache(workspace, probe, bazel, tmp_path):
    def build_anew(flags="", **environment):
        with (workspace.path / "probe/c_test.c").open("a") as source:
            source.write("// more\n")
        outcome = bazel("test", f"{WRITING} {flags} //probe:c_test", **environment)
        assert outcome.executed("CppCompile") == {"//probe:c_test"}
        return outcome.output

    with serving(tmp_path / "server") as server:
        (tmp_path / "netrc").write_text("machine 127.0.0.1 login bazel password wrong\n")
        assert "401 Unauthorized" in build_anew(
            **reaching(server) | {"NETRC": str(tmp_path / "netrc")}
        )
    assert "does not answer (Connection refused)" in build_anew(**reaching(server))
    assert "does not answer" in build_anew(f"--remote_cache={server.url.replace('http', 'grpc')}")
    workspace.edit(".bazelrc", "\n", f"\nbuild:remote --remote_cache={server.url}\n")
    assert "does not answer" in build_anew(OPWRIGHT_REMOTE_CACHE="")
    workspace.run("git checkout -q .bazelrc")
    assert "Set OPWRIGHT_REMOTE_CACHE" in build_anew(OPWRIGHT_REMOTE_CACHE="")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "does not answer (timed out)" in build_anew(OPWRIGHT_REMOTE_CACHE=url)

    # As when it stops in the middle of a build: the wrapper has not seen that it is gone.
    workspace.edit("tools/bootstrap/remote.py", ":= _silence(address)", ":= None")
    for scheme in ("http", "grpc"):
        output = build_anew(OPWRIGHT_REMOTE_CACHE=server.url.replace("http", scheme))
        assert "WARNING: Remote Cache" in output
