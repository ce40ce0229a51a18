"""Runs every command of docs/modules.md, in order."""

import json
import re


def test_the_manuals_operator_is_built_one_module_at_a_time(workspace):
    page = (workspace.path / "docs/modules.md").read_text()
    output = ""
    for block in re.findall(r"^```sh\n(.*?)^```", page, re.S | re.M):
        failure = re.search("# fails: (.*)", block)
        done = workspace.run(block, check=not failure)
        assert not failure or (done.returncode == 1 and failure[1] in done.stdout), done.stdout
        output += done.stdout
    assert "shares: 1 of 2 modules have a kernel" in output
    assert "No module up to module 2 (shares) is faulty" in output

    # The CUDA kernels are still mkop's, which write nothing.
    command = "tools/bazel run //ops/shares:prefix -- --device emulated --format json"
    assert json.loads(workspace.run(command, check=False).stdout)["first_faulty"] == 1
