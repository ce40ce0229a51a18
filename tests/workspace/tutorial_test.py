"""Runs every command of the tutorial, in order."""

import re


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
            disturbed |= bool(
                re.search(
                    "it is noisy|NOISY|DISAGREE|NOT CALIBRATED|REGRESSION|not sized|not timed "
                    "alike",
                    output,
                )
            )
            assert disturbed, output[-4000:]
            assert not re.search(r"^GAP +(?! |BEN|RDY-baseline)", output, re.M), output[-4000:]
        else:
            assert done.returncode == 0, f"{block}\n{output[-4000:]}"
    assert disturbed or (workspace.path / "ops/softsign/baselines.json").exists()
