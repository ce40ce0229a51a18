"""The build backend, through the front ends that users have."""

import re
import shutil
import sys
import tarfile

import pytest

from conftest import ROOT, Workspace

PIP = f"'{sys.executable}' -m pip"


def sdist_of(source, folder, umask="022"):
    script = f"umask {umask}; '{sys.executable}' -m build --sdist --no-isolation -o '{folder}' ."
    Workspace(source).run(script)
    (archive,) = folder.glob("*.tar.gz")
    return archive


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    return sdist_of(ROOT, tmp_path_factory.mktemp("dist"))


@pytest.fixture
def source(sdist, tmp_path):
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path / "my sources", filter="data")
    return Workspace(next((tmp_path / "my sources").iterdir()))


@pytest.fixture
def bare(tmp_path):
    """The environment of a machine with no compiler, no conda and no Bazel."""
    (tmp_path / "bin").mkdir()
    for tool in ("bash", "dirname", "readlink"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    return {"PATH": str(tmp_path / "bin"), "OPWRIGHT_TOOLS": str(tmp_path / "tools")}


def test_an_sdist_is_the_same_from_a_checkout_and_from_itself(sdist, source, tmp_path):
    source.run("mkdir venv dist && touch venv/pyvenv.cfg dist/old.whl user.bazelrc")
    assert sdist_of(source.path, tmp_path / "again", "077").read_bytes() == sdist.read_bytes()


def test_the_metadata_needs_no_bazel(source, bare):
    done = source.run(f"{PIP} install --dry-run --no-deps --no-build-isolation .", **bare)
    assert re.search(r"Would install opwright-\d", done.stdout)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("wheel .", "gcc is missing. Install"),
        ("wheel --config-settings jobs=2 .", "no build setting 'jobs'; supported: bazel-flags"),
        ("install --dry-run -e .", "there is no editable install"),
    ],
)
def test_a_refusal_says_why(source, bare, arguments, message):
    done = source.run(f"{PIP} {arguments} --no-deps --no-build-isolation", check=False, **bare)
    assert done.returncode
    assert message in done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr


def test_pip_installs_it_for_python_3_12_and_leaves_nothing_behind(source, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools/bootstrap")
    from packages import conda_program

    (source.path / "user.bazelrc").write_text("startup --local_startup_timeout_secs=1200\n")
    (source.path / "bazel-bin").symlink_to("the user's own")
    before = sorted(source.path.rglob("*"))
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    script = f"""
        '{conda_program("python", "3.12")}/bin/python3.12' -m venv '{tmp_path}/venv'
        TMPDIR='{scratch}' '{tmp_path}/venv/bin/pip' install --verbose '.[test]'
        cd '{tmp_path}'
        venv/bin/opwright selftest --op gelu --op softmax --op matmul --op preprocess
    """
    output = source.run(script).stdout
    assert re.search(r"^[1-9]\d* passed, 0 failed, 0 skipped$", output, re.M), output
    assert re.search(r"opwright-\S+-cp312-cp312-manylinux_", output)

    assert not list(tmp_path.glob("venv/lib/*/site-packages/torch"))
    assert sorted(source.path.rglob("*")) == before
    assert not list(scratch.iterdir())
