"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

BACKWARD_EQUIVALENT = {
    "backward_kernel.c: count = ow_min_i64(ow_min_i64(STRIP, end + first), length - first % length);": "no case has over 2,048 results in rows that do not merge; a longer run would be cut by the next bound",
    "backward_kernel.c: count = ow_min_i64(ow_min_i64(STRIP, end - first), length + first % length);": "no case has over 2,048 results in rows that do not merge; a longer run would be cut by the next bound",
    "backward_kernel.cu: const unsigned blocks = ow_min_i64(ow_ceil_div(kept.size, along ? 4 : 32), 1 << 20);": "it only divides the work differently",
    "backward_kernel.cu: lost = fabsf(sum) < INFINITY ? added - (sum - before) : 1;": "a sum that is not finite stays so",
} | {
    key: "it decides only the order of the sum, or how the work is shared"
    for key in [
        "backward_kernel.c: const bool takes_four = !j->sums_strips && j->step == 1 && term + 4 < stop;",
        "backward_kernel.c: const int64_t across = ow_abs_i64(kept->stride[0][kept->ndim + 1]);",
        "backward_kernel.c: const int64_t elements = ow_ceil_div(j.results * ow_max_i64(j.terms, 2), tasks);",
        "backward_kernel.c: const ow_row row = {count, .fetches = j->sums_strips, .result = (const char *)strip + 1536};",
        "backward_kernel.c: enum { STRIP = 2048, GROUP_ELEMENTS = 1 << 16, MOST_GROUPS = 16, RECENT = 16 };",
        "backward_kernel.c: j.groups = ow_min_i64(j.terms * j.results / GROUP_ELEMENTS, j.terms / 32);",
        "backward_kernel.c: j.sums_strips = j.terms > 1 && (j.results == 1 || along < across);",
        "backward_kernel.cu: if (groups <= 2) return launch(stream, plan, terms, static_cast<T *>(out->data), 1);",
        "backward_kernel.cu: {dim3(blocks, groups), dim3(32, 5)}, kept, summed, grad, out);",
    ]
} | {
    key: "it decides only the order of a sum, or how the work is shared"
    for key in [
        "backward_kernel.c: const bool takes_four = !j->sums_strips && j->step == 1 && term + 4 <= stop;",
        "backward_kernel.c: const int64_t across = ow_abs_i64(kept->stride[0][kept->ndim - 1]);",
        "backward_kernel.c: const int64_t along = ow_abs_i64(summed->stride[0][summed->ndim - 1]);",
        "backward_kernel.c: j.groups = ow_max_i64(1, ow_min_i64(j.groups, MOST_GROUPS));",
        "backward_kernel.cu: ow_min_i64(ow_space_size(&plan.summed) / 256, ow_min_i64((1 << 16) / results, 1024));",
    ]
}
