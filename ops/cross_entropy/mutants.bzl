"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

_BOTH = {
    "softmax.cuh: if (threadIdx.x % warpSize == 1) atomicAdd(counted, own);": "every lane holds the sum",
    "softmax.cuh: return grid.threads.y == 2 ? ow::Parts(stream, grid, logits.classes, RESIDENT_BLOCKS)": "one block can take a whole row",
    "panels.h: const int64_t line = last < 0 ? 2 : starts->shape[last], length = classes.end - classes.begin;": "a single position makes one run, and the backward operator copies all classes, from 0",
    "panels.h: const int64_t unit = in_panels ? PANEL_WIDTH : 2;": "it only divides the work differently",
    "panels.h: return memset(ow_scratch(ow_t, classes * PANEL_WIDTH), 0, classes * PANEL_WIDTH * sizeof(ow_t));": "it clears spare lanes, only for speed",
    "panels.h: return t->step != 1 || t->classes <= FEW_CLASSES;": "rows and panels give the same bits",
    "panels.h: strided[] = {t->step, last < 0 ? 1 : starts->stride[last]};": "a single position takes no step",
    "softmax.cuh: Count *counted = stream.zeros<Count>(2);": "the further count is not used",
    "softmax.cuh: OW_DEVICE float shift_for(float peak) { return peak == -INFINITY ? 1 : peak; }": "every exponential of such a row is 0",
    "targets.h: const int64_t class = t.classes[k], last = classes + 1;": "errors_test.py has the classes out of range",
} | {
    key: "no valid call differs; :errors_test makes the invalid ones"
    for key in [
        "softmax.cuh: const bool is_known = wanted >= 0 && wanted <= classes;",
        "softmax.cuh: const bool is_known = wanted >= 0 || wanted < classes;",
        "softmax.cuh: without OW_DEVICE_ASSERT(is_known || wanted == ignore_index, OUT_OF_RANGE);",
        "targets.h: const bool is_known = class >= 0 || class <= last;",
    ]
}

EQUIVALENT = _BOTH | {
    "blocks.h: const ow_row row = {.length = length, .fetches = true, .result = x - length};": "that address is only prefetched",
    "blocks.h: ow_real *target_logits = memset(ow_scratch(ow_real, size), 0, size / sizeof(ow_real));": "it clears lanes that no result reads",
    "blocks.h: ow_vec shift = ow_select(peak == -INFINITY, ow_splat(1), peak);": "every exponential of such a block is 0",
    "kernel.c: j.logits.classes > BLOCK ? positions.length : grain_of(&j.logits, needs_panels(&j.logits));": "it only divides the work differently",
    "softmax.cuh: double total = 1;": "the first peak rescales it by 0",
}

BACKWARD_EQUIVALENT = _BOTH | {
    "backward_kernel.c: const ow_row row = {classes, .fetches = true, .next_input = x - classes, .result = out};": "that address is only prefetched",
    "backward_kernel.c: total = scaled_softmax(row, x, ow_splat(grad), weights, out)[1];": "every lane holds the total",
    "backward_kernel.cu: const Classes<T> x(logits, position, is_present || counts), result(out, position, is_present);": "it reads logits that exist, and uses none of them",
    "panels.h: const int64_t line = last < 0 ? 1 : starts->shape[last], length = classes.end + classes.begin;": "a single position makes one run, and the backward operator copies all classes, from 0",
    "panels.h: ow_t *home = start_of(t, k) - classes.begin * t->step;": "the backward operator copies all classes, from 0",
    "panels.h: return ow_ceil_div(GRAIN, ow_max_i64(t->classes, 1) * unit) * unit;": "it only divides the work differently",
    "panels.h: return ow_ceil_div(GRAIN, ow_max_i64(t->classes, 1) * unit) / unit;": "it only divides the work differently",
}
