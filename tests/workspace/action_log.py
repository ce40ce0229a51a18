"""Runs Bazel, and reads its execution log."""

import json
import re


class Outcome:
    """What a command did with each action that its output base did not have."""

    def __init__(self, done, log):
        self.output, self.returncode = done.stdout + done.stderr, done.returncode
        text = log.read_text() if log.exists() else ""
        self.actions = json.loads(f"[{re.sub(r'(?m)^}{', '},{', text)}]")

    def executed(self, mnemonic):
        own = [a for a in self.actions if a["mnemonic"] == mnemonic and not a.get("cacheHit")]
        return {action["targetLabel"] for action in own}


def logged(workspace, log, command, arguments, check=True, **environment):
    log.unlink(missing_ok=True)
    script = f"tools/bazel {command} --execution_log_json_file='{log}' {arguments}"
    return Outcome(workspace.run(script, check, **environment), log)
