"""Runs every command of the tutorial, in order."""

import re

# How the benchmark, the import and the gate each say that a timing was spoilt.
SPOILT = re.compile(
    "NOISY|DISAGREE|NOT CALIBRATED|REGRESSION|it is noisy|not sized|noisy:|not timed alike"
)
OTHER_FAULT = re.compile(r"^GAP +(?! |BEN|RDY-baseline)|^Traceback|^ERROR", re.M)


def test_the_tutorial(workspace, tmp_path):
    blocks = re.findall(
        r"^```sh\n(.*?)^```", (workspace.path / "docs/tutorial.md").read_text(), re.S | re.M
    )
    assert len(blocks) >= 10
    disturbed = False
    for block in blocks:
        done = workspace.run(block.replace("/tmp/softsign", str(tmp_path)), check=False)
        output = done.stdout + done.stderr
        if "# fails" in block:
            assert done.returncode, block
        elif "# needs a quiet machine" in block and done.returncode:
            # A busy machine may spoil a timing, and nothing else.
            disturbed |= bool(SPOILT.search(output))
            assert disturbed, output[-4000:]
            assert not OTHER_FAULT.search(output), output[-4000:]
        else:
            assert done.returncode == 0, f"{block}\n{output[-4000:]}"
    assert disturbed or (workspace.path / "ops/softsign/baselines.json").exists()
