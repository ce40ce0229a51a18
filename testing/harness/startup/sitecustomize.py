"""Python runs this first, in a pytest_test and in each Python that the test starts."""

import atexit
import gc

# Collections are nearly half of the time that importing torch's compiler, and leaving, take.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
