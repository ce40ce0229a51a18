"""`--phase optimise` from end to end. What the clock decides is not asserted."""

import json
from pathlib import Path

import pytest

BUILD = """\
load("//rules:defs.bzl", "op_library")

[
    op_library(
        name = name,
        bench = [{"x": (64, 256)}],
        dtypes = ["float32"],
        kind = "elementwise",
        no_cuda = "this is a test",
        schema = "(Tensor x) -> Tensor",
    )
    for name in ["twice", "twice_again", "twice_alone"]
]
"""
KERNEL = '#include "twice.h"\nOW_KERNEL ow_vec kernel(ow_vec x) { return twice(x); }\n'
HEADER = """\
OW_INLINE ow_vec twice(ow_vec x) {
  for (volatile int k = 0; k < 200; k++) {}
  return x + x;
}
"""
REFERENCE = "def reference(x):\n    return 2 * x\ndef samples():\n    yield {'x': [1]}\n"
FILES = {
    "BUILD.bazel": BUILD,
    "twice.h": HEADER,
    "kernel.c": KERNEL,
    "again_kernel.c": KERNEL,
    "alone_kernel.c": "OW_KERNEL ow_vec kernel(ow_vec x) { return x + x; }\n",
    **{f"{stem}reference.py": REFERENCE for stem in ("", "again_", "alone_")},
}
STATE = "git status --porcelain --ignored=no; git diff; git worktree list; git for-each-ref"
GATE = "tools/bazel run //tools:gate -- twice --phase optimise"


def mentioning(folder):
    """The processes whose command has it."""
    found = []
    for command in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [command] * (bytes(folder) in command.read_bytes())
        except OSError:  # it has ended
            continue
    return found


@pytest.mark.thorough
def test_the_working_tree_is_compared_with_a_commit(workspace, tmp_path):
    (workspace.path / "ops/twice").mkdir()
    for name, text in FILES.items():
        (workspace.path / "ops/twice" / name).write_text(text)
    # On no branch and from an index of its own, so that later tests find the clone as it was.
    base = workspace.run(
        "git add -A && git -c user.name=test -c user.email= commit-tree -m Base $(git write-tree)",
        GIT_INDEX_FILE=str(tmp_path / "index"),
    ).stdout.strip()
    workspace.edit("ops/twice/twice.h", "200", "1")
    table = 'static const char t[1 << 18] = {1}; __asm__ volatile("" : : "r"(t)); return'
    workspace.edit("ops/twice/again_kernel.c", "return", table)
    workspace.edit("ops/twice/alone_kernel.c", "OW_KERNEL", "// A comment.\nOW_KERNEL")
    workspace.edit("ops/twice/alone_reference.py", "[1]", "[2]")
    workspace.edit("ops/softmax/BUILD.bazel", "        8,", "        9,")

    refused = workspace.run(f"{GATE} --base absent", check=False)
    assert (refused.returncode, "which is no commit" in refused.stderr) == (2, True)

    temporary, state = tmp_path / "temporary", workspace.run(STATE).stdout
    temporary.mkdir()
    done = workspace.run(f"{GATE} --base {base} --format json", False, TMPDIR=str(temporary))
    assert done.returncode == 1, done.stderr
    left = [path for path in temporary.iterdir() if not path.name.startswith("torchinductor_")]
    assert (workspace.run(STATE).stdout, left) == (state, [])
    assert mentioning(temporary) == []

    report = json.loads(done.stdout)
    assert (report["base"], [case["op"] for case in report["cases"]]) == (
        base,
        ["twice", "twice_again"],
    ), report
    found = {f["rule"]: f"{f['verdict']} {f['message']}" for f in report["findings"]}
    assert found["OPT-correct"] == "PASS the EXEC rules pass for twice, twice_again"
    assert found["OPT-api"].startswith("PASS")
    assert found["OPT-contract"].startswith("GAP softmax: `tolerance` in float32 is 9 ULP")
    assert found["OPT-tests"].startswith("GAP twice_alone: 1 of the base's 1 samples")
    assert found["OPT-memory"].startswith("GAP twice_again float32 64x256 takes")
    assert "static memory" in found["OPT-memory"]
    assert "\n" not in found["OPT-memory"]
