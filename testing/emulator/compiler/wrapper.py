"""For `gcc -no-integrated-cpp -wrapper`: translates CUDA between preprocessor and compiler."""

import os
import sys


def _compile(command: list[str]) -> int:
    import subprocess
    from pathlib import Path

    from lacking import advice
    from translate import translate

    if "-fpreprocessed" in command:
        source = Path(command[command.index("-fpreprocessed") + 1])
        source.write_bytes(translate(source.read_bytes().decode("latin-1")).encode("latin-1"))
    done = subprocess.run(command, stderr=subprocess.PIPE)
    # No flag turns off the note on the tracing pass.
    lines = [line for line in done.stderr.splitlines(True) if b"note: enable pass" not in line]
    lines += [line.encode() for line in advice(done.stderr.decode(errors="replace"))]
    sys.stderr.buffer.writelines(lines)
    return done.returncode


if __name__ == "__main__":
    if not sys.argv[1].endswith("cc1plus"):
        os.execvp(sys.argv[1], sys.argv[1:])
    sys.exit(_compile(sys.argv[1:]))
