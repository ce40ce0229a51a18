"""The packer of wheels, and their audit."""

import json
import subprocess
from zipfile import ZipFile

import pytest
from packaging.metadata import Metadata

from audit import audit
from pack import pack


@pytest.fixture
def build(tmp_path):
    def build(project=None, version="1.0", platform="manylinux_2_28", met="any", files=None):
        (tmp_path / "policy").write_text(json.dumps({"policy": met, "outside": []}))
        job = dict.fromkeys(["pyproject", "readme", "stubs"]) | {
            "distribution": "acme",
            "version": version,
            "project": project or {},
            "license_files": {},
            "files": files or {},
            "binaries": [],
            "audited": tmp_path / "policy",
            "policy_flag": "//python:policy",
        }
        output = tmp_path / f"acme-{version}-py3-none-{platform}_x86_64.whl"
        pack(job, output)
        return output

    return build


def test_an_extras_requirement_keeps_its_own_marker(build):
    extras = {"fast": ["a>=1; os_name == 'nt' or os_name == 'posix'"]}
    with ZipFile(build({"optional-dependencies": extras})) as archive:
        (required,) = Metadata.from_email(archive.read("acme-1.0.dist-info/METADATA")).requires_dist
    assert required.marker.evaluate({"extra": "fast"})
    assert not required.marker.evaluate({"extra": "", "os_name": "nt"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"project": {"summary": "x"}}, "has a key 'summary'; supported: name"),
        ({"project": {"dependencies": "numpy"}}, "expected a list"),
        ({"project": {"dependencies": ["numpy >"]}}, "metadata is invalid: 'numpy >'"),
        ({"project": {"license": "Mine"}}, "metadata is invalid: 'Mine'"),
        ({"project": {"description": "a\nRequires-Dist: b"}}, "has a line break"),
        ({"version": "1.0RC1"}, "Write 1.0rc1"),
        ({"met": "manylinux_2_34"}, "Build with --//python:policy=manylinux_2_34"),
        ({"met": "linux"}, "Build with --//python:policy=linux"),
        ({"files": {"acme/tool.bin": "/bin/sh"}}, "was not audited"),
    ],
)
def test_what_would_make_a_false_wheel_is_refused(build, tmp_path, arguments, message):
    with pytest.raises(ValueError, match=message):
        build(**arguments)
    assert not list(tmp_path.glob("*.whl"))


def test_a_tag_may_ask_for_more_than_the_binaries_need(build):
    assert build(met="manylinux_2_5").exists()


def test_the_audit_finds_a_library_that_the_wheel_lacks(tmp_path):
    for name, source, more in [
        ("libother.so", "int f(void) { return 1; }", []),
        ("user.so", "int f(void); int g(void) { return f(); }", ["-L.", "-lother"]),
    ]:
        (tmp_path / "source.c").write_text(source)
        libc = ["-Wl,--no-as-needed", "-lc"]
        command = ["cc", "-shared", "-fPIC", "source.c", "-o", name, *more, *libc]
        subprocess.run(command, cwd=tmp_path, check=True)
    files = {"acme/user.so": str(tmp_path / "user.so")}
    assert audit(files, []) == {"policy": "linux", "outside": ["libother.so"]}
    assert audit(files, ["libother.so"])["policy"].startswith("manylinux_")
    assert audit({}, [])["policy"] == "any"
