"""The wheel as a file: its tag, its metadata, and that it says nothing of where it was built."""

import json
import re
import subprocess
import sys
from zipfile import ZipFile

from packaging.metadata import Metadata


def test_it_fits_a_gpu_machines_allowance(wheel):
    assert wheel.stat().st_size < 48 << 20


def test_auditwheel_confirms_the_tag(wheel):
    command = [sys.executable, "-m", "auditwheel", "show", "--json", wheel]
    found = json.loads(subprocess.check_output(command))
    assert found["external_libs"] == {}
    needed, promised = (
        int(re.search(r"manylinux_2_(\d+)", tag)[1]) for tag in (found["overall_tag"], wheel.name)
    )
    assert needed <= promised


def test_the_metadata_is_valid_and_its_licences_are_there(wheel):
    with ZipFile(wheel) as archive:
        about = "-".join(wheel.name.split("-")[:2]) + ".dist-info/"
        metadata = Metadata.from_email(archive.read(about + "METADATA"))
        texts = {name: archive.read(f"{about}licenses/{name}") for name in metadata.license_files}
    assert metadata.license_expression == "Apache-2.0"
    assert b"Apache License" in texts["LICENSE"]
    assert b"Wenzel Jakob" in texts["NOTICE"]
    assert metadata.description.startswith("# Opwright")
    always = {r.name for r in metadata.requires_dist if not r.marker}
    assert always == {"numpy", "Jinja2", "PyYAML", "cloudpickle", "tabulate", "tqdm"}


def test_nothing_in_it_depends_on_the_time_the_umask_or_the_folder(wheel):
    with ZipFile(wheel) as archive:
        entries = archive.infolist()
        package = [entry.filename for entry in entries if entry.filename.startswith("opwright/")]
        assert package == sorted(package)
        assert {entry.date_time for entry in entries} == {(1980, 1, 1, 0, 0, 0)}
        assert {entry.external_attr >> 16 & 0o777 for entry in entries[:-1]} == {0o644, 0o755}
        for entry in entries:
            data = archive.read(entry)
            assert b"/execroot/" not in data and b"tmpxft_" not in data, entry.filename
