"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

_BOTH = {
    "multiply.cuh: along_k = x.column == 1 && x.row != 1;": "an operand that has both steps of 1, or neither, can be read either way",
    "multiply.cuh: return first + e >= x.length ? 1 : x.t == LEFT ? p.a(batch, outer, k) : p.b(batch, k, outer);": "a line's padding is never read",
    "multiply.cuh: p.a.column == 1, p.b.row == 1, p.c.row == 1};": "it decides how the operands are read, and no result",
    "stack.h: stack s = {*t, {t->data, t->dtype, 0, 1}, 1, 1};": "the stride of a single column is never taken",
    "stack.h: stack s = {*t, {t->data, t->dtype, 1, 0}, 1, 1};": "the stride of a single row or column is not used",
}

EQUIVALENT = _BOTH | {
    "stack.h: without fold_batch(&plan.batches.summed, &p->k, LEFT, &p->a.column, RIGHT, &p->b.row, RESULT);": "a batch that is not folded into the matrices is looped over",
} | {
    key: "only a gradient sums over batches"
    for key in [
        "multiply.cuh: const ow::Gemm sizes = {kept.size, p.m, p.n, p.k / summed.size,",
        "multiply.cuh: if (summed.size > 2) {",
        "multiply.cuh: offset -= summed.offset(t, term);",
        "multiply.h: for (int64_t term = 0; !term && term < terms; term++) {",
        "multiply.h: if (!terms) first.k = 1;",
        "multiply.h: if (term + 2 < terms) p.c = sums;",
        "multiply.h: if (terms > 2) sums.data = ow_scratch(ow_real, plan->first.m * plan->first.n);",
        "multiply.h: ow_matrix sums = {NULL, sizeof(ow_real) == 8 ? ow_float64 : ow_float32, plan->first.n, 1};",
    ]
}

BACKWARD_EQUIVALENT = _BOTH | {
    "stack.h: without fold_batch(&plan.batches.kept, &p->n, RIGHT, &p->b.column, RESULT, &p->c.column, LEFT);": "a batch that is not folded into the matrices is looped over",
}
