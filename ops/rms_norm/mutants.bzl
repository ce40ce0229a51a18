"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

_BOTH = {
    "scaling.cuh: R gain = 2;": "any power of two serves as the first gain",
    "scaling.h: scaling s = {.gain = ow_splat(2), .power = power};": "a gain twice as large rounds nothing either",
}

EQUIVALENT = _BOTH | {
    "kernel.c: scaling s = scaling_with(row, x, eps, ow_splat(2));": "a gain twice as large rounds nothing either",
}

BACKWARD_EQUIVALENT = _BOTH | {
    "backward_kernel.c: scaling s = scaling_with(row, x, eps, ow_splat(2));": "a gain twice as large rounds nothing either",
}
