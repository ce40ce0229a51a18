"""What an author meets on the way: scaffolds, wrong contracts, failing cases and mutants."""

import json
import re
import shutil

import pytest

KINDS = {
    "made_binary": "binary --backward",
    "made_rows": "rowwise --bare --backward",
    "made_image": "image",
    "made_custom": "custom",
    "made_fold": "reduction --bare --backward",
    "made_line": "whole_rows --bare --inplace --seed",
    "made_masked": "masked --bare --inplace",
    "made_measured": "statistic --bare",
    "made_counted": "counted --bare",
}
REFERENCES = {
    "made_binary": "a + b",
    "made_fold": "x.sum(dim if x.ndim else None, keepdims=keepdim)",
}


def gate(workspace, arguments):
    done = workspace.run(f"tools/bazel run //tools:gate -- {arguments} --format json", check=False)
    findings = {finding["rule"]: finding for finding in json.loads(done.stdout)["findings"]}
    assert done.returncode == any(finding["verdict"] == "GAP" for finding in findings.values())
    return findings


def test_every_scaffold_builds_and_fails_until_its_kernel_is_written(workspace):
    for name, kind in KINDS.items():
        workspace.run(f"tools/bazel run //tools:mkop -- {name} --kind {kind}")
        reference = workspace.path / "ops" / name / "reference.py"
        reference.write_text(
            re.sub(
                "raise .*",
                f"return {REFERENCES.get(name, 'x')}",
                reference.read_text(),
            )
        )
    workspace.run("tools/bazel --tool buildifier -mode=check -lint=warn ops/made_*/BUILD.bazel")
    workspace.run(f"tools/bazel test {' '.join(f'//ops/{name}:scaffold_test' for name in KINDS)}")
    golden = " ".join(f"//ops/{name}:golden_test" for name in KINDS)
    done = workspace.run(f"tools/bazel test {golden}", check=False)
    for name in KINDS:
        assert f"{name} gave a wrong result" in done.stdout + done.stderr


# A run of no cases, which is all that a bare contract asks for.
EMPTY_RUN = """
import json, sys, pathlib
from opwright.bench.artifact import Run, Sku, save
folder, op, stamp = sys.argv[1:]
sku = Sku("cpu", "chip", "avx2", 2, "gcc")
source = json.loads(pathlib.Path(stamp).read_text())["cpu"]
save(Run(op, sku, source, "", True, {}, None, []), pathlib.Path(folder))
"""


def test_a_folder_of_runs_is_imported_without_compiling_a_kernel(workspace, tmp_path):
    workspace.run("tools/bazel run //tools:mkop -- one --bare --backward")
    workspace.run("tools/bazel run //tools:mkop -- two --bare")
    workspace.edit("ops/one/kernel.c", "return", "this is not C")
    folders = {"one": "one", "one_backward": "one", "two": "two"}
    stamps = " ".join(f"//ops/{folder}:{op}.stamp" for op, folder in folders.items())
    workspace.run(f"tools/bazel build --build_runfile_links //bench:update_baseline {stamps}")
    for op, folder in folders.items():
        workspace.run(
            f'python3 -B -c "$CODE" {tmp_path} {op} bazel-bin/ops/{folder}/{op}.stamp.json',
            CODE=EMPTY_RUN,
            PYTHONPATH="bazel-bin/bench/update_baseline.runfiles/opwright/python:.",
        )
    workspace.edit("ops/two/kernel.c", "42", "43")
    command = f"tools/bazel run //bench:update_baseline -- --from {tmp_path}"
    whole = workspace.run(command, check=False)
    assert (whole.returncode, "two on cpu-chip" in whole.stderr) == (1, True)
    assert not (workspace.path / "ops/two/baselines.json").exists()
    assert (workspace.path / "ops/one/backward_baselines.json").exists()
    assert workspace.run(f"{command} --op one").stdout == whole.stdout


def test_a_wrong_contract_and_a_missing_operator_are_gaps(workspace):
    workspace.edit("ops/softmax/BUILD.bazel", "axis =", "axes =")
    message = gate(workspace, "softmax --phase scaffold")["SCF-targets"]["message"]
    assert 'ops/softmax/BUILD.bazel: op_library "softmax", field `axes`' in message
    assert "did you mean `axis`?" in message
    assert gate(workspace, "absent --phase done")["SCF-targets"]["fix"].endswith("mkop -- absent")


def test_a_failure_gives_the_smallest_case_and_a_command_that_repeats_it(workspace):
    workspace.edit("ops/softmax/kernel.c", "1 / total", "(row.length > 10 ? 2.0f : 1.0f) / total")
    done = workspace.run(
        "tools/bazel test //ops/softmax:golden_test --test_filter=float64", check=False
    )
    assert "x: float64[11] " in done.stdout + done.stderr
    again = workspace.run(
        re.search("Repeat it with: (.*)", done.stdout + done.stderr)[1], check=False
    )
    assert "x: float64[11] " in again.stdout + again.stderr


def test_a_surviving_mutant_is_a_gap_until_it_is_explained(workspace):
    workspace.run("tools/bazel run //tools:mkop -- same --bare")
    workspace.edit("ops/same/kernel.c", "return ow_splat(42);", "return x * 1;")
    workspace.edit("ops/same/reference.py", "    raise", "    return x\n    raise")
    findings = gate(workspace, "same --phase done --run")
    assert findings["IMP-placeholders"]["verdict"] == "GAP"
    assert "- return x * 1;\n+ return x / 1;" in findings["MUT-survivors"]["message"]
    mark = findings["MUT-survivors"]["fix"].splitlines()[-1]
    workspace.edit(
        "ops/same/BUILD.bazel",
        "    kind =",
        f"    equivalent_mutants = {{{mark}}},\n    kind =",
    )
    assert gate(workspace, "same --phase done --run")["MUT-survivors"]["verdict"] == "PASS"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_a_register_spill_fails_only_the_gate_and_not_if_it_is_allowed(workspace):
    workspace.run("tools/bazel run //tools:mkop -- greedy --kind custom --bare")
    hoard = """
  float kept[200];
#pragma unroll
  for (int k = 0; k < 200; k++) kept[k] = static_cast<volatile float *>(x.data)[k];
#pragma unroll
  for (int k = 0; k < 200; k++) static_cast<volatile float *>(out.data)[k] = kept[k];
"""
    workspace.edit("ops/greedy/kernel.cu", "void kernel", "void __launch_bounds__(1024) kernel")
    workspace.edit("ops/greedy/kernel.cu", "int64_t count) {", "int64_t count) {" + hoard)
    assert "Registers are spilled" in workspace.run("tools/bazel build //ops/greedy:cuda").stderr
    finding = gate(workspace, "greedy")["CUDA-spills"]
    assert (finding["verdict"], "Registers are spilled" in finding["message"]) == ("GAP", True)
    workspace.edit(
        "ops/greedy/BUILD.bazel",
        "    kind =",
        '    allow_spills = "to test it",\n    kind =',
    )
    assert "spilled" not in workspace.run("tools/bazel build //ops/greedy:cuda").stderr
