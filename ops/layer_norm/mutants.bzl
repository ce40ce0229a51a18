"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

_BOTH = {
    "moments.cuh: Moments<R> m = {2};": "any power of two serves as the first gain",
    "moments.cuh: const bool is_constant = row.max([&](auto i) { return peak - x(i); }) == 0;": "the terms are not negative, so their sum is 0 just when their largest is",
    "moments.h: (OW_MAX(i, row, peak - ow_load(x, i)) == 0) & ~OW_IS_IN_RANGE(ow_real, power);": "the terms are not negative, so their sum is 0 just when their largest is",
}

EQUIVALENT = _BOTH | {
    key: "a constant row gives zeros at any scale; the backward operator uses it"
    for key in [
        "moments.cuh: return is_constant ? Moments<R>{1, peak, 0, 1 * ow_sqrt(eps)} : m;",
        "moments.cuh: return is_constant ? Moments<R>{1, peak, 0, 1 / (eps)} : m;",
        "moments.cuh: return is_constant ? Moments<R>{1, peak, 0, 2 / ow_sqrt(eps)} : m;",
        "moments.h: m.scale = ow_select(is_constant, 1 / ow_sqrt(ow_splat(eps)), m.scale);",
    ]
}

BACKWARD_EQUIVALENT = _BOTH
