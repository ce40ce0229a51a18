"""Random programs of views, mutations, broadcasts and reductions, against eager.

OPWRIGHT_SEEDS=START:END runs other seeds.
"""

import os

import pytest

from tests.compile.against_eager import EXACT, compare, compiled, copies
from tests.compile.random_graphs import Program

SEEDS = range(*map(int, os.environ.get("OPWRIGHT_SEEDS", "0:5").split(":")))


def _runs_in_eager(program, arguments):
    try:
        program.function(*copies(arguments))
    except (RuntimeError, IndexError):
        return False
    return True


@pytest.mark.parametrize("seed", SEEDS)
def test_random_program(seed):
    dynamic, gradients = seed % 5 in (1, 3), seed % 5 in (3, 4)
    program = Program(seed, 2 if dynamic else 5, dynamic=dynamic, gradients=gradients)
    calls = [program.arguments(growth) for growth in ((0, 12, 1) if dynamic else (0,))]
    calls = calls[:1] + [arguments for arguments in calls[1:] if _runs_in_eager(program, arguments)]
    print(program.source, program.inputs)

    def run(ours, oracle):
        for arguments in calls:
            compare(ours, oracle, arguments, **EXACT)

    ours = compiled(program.function, dynamic)
    try:
        run(ours, program.function)
    except Exception:
        # Where torch's tracing itself departs from eager, we must compute what it traced.
        traced = compiled(program.function, dynamic, "aot_eager")
        try:
            run(traced, program.function)
        except AssertionError:
            run(ours, traced)
        except Exception as error:
            pytest.skip(f"torch's tracing fails by itself: {str(error)[:200]}")
        else:
            raise
