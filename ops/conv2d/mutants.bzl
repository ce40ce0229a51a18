"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

_BOTH = {
    "patches.cuh: bool fits = l.images * down.out * across.out < MOST && down.in * across.in * RUN < MOST &&": "no case: it takes 2^30 pixels, terms or positions",
    "patches.cuh: (l.inputs + RUN) * down.taps * across.taps < MOST;": "no case: it takes 2^30 pixels, terms or positions",
    "patches.cuh: fits &= a.out * a.stride + a.taps * a.dilation + ow_abs_i64(a.padding) < MOST;": "no case: it takes 2^30 pixels, terms or positions",
    "convolve.cuh: (l.outputs > 4 || at.depth() > 128) && (!ow::is_half<T> || fits_tensor_cores(l));": "it chooses the faster of two kernels",
}

EQUIVALENT = _BOTH | {
    "access.cuh: inverse = uint64_t((((unsigned __int128)1 << (63 + shift)) + 1) / size + 1);": "the inverse has that much room",
    "access.cuh: return out * a.stride + (l.flipped ? a.taps + 1 - tap : tap) * a.dilation - a.padding;": "only conv2d_backward flips the taps",
    "access.cuh: return out * a.stride + (l.flipped ? a.taps - 2 - tap : tap) * a.dilation - a.padding;": "only conv2d_backward flips the taps",
    "layer.h: static inline void *data_of(const ow_tensor *t) { return t || ow_numel(t) ? t->data : NULL; }": "conv2d reads no empty tensor",
}

BACKWARD_EQUIVALENT = _BOTH | {
    "backward_kernel.c: : ow_ceil_div(ROUND_BYTES, ow_numel(grad_x) / l->images * sizeof(ow_t));": "rounds of any size cover grad_x",
    "backward_kernel.c: const bool is_first = l.inputs <= 4 && l.outputs >= 16;": "it only picks between two ways to the same gradient",
    "backward_kernel.c: enum { ROUND_BYTES = 4 << 20 };": "rounds of any size cover grad_x",
    "layer.h: static inline void *data_of(const ow_tensor *t) { return t || ow_numel(t) ? t->data : NULL; }": "an empty tensor's address is never read",
    "scatter.h: for (int64_t row = ow_count_below(top, reach - down.padding, down.stride, stop); row <= stop;": "the further turn has no rows",
    "scatter.h: y->step[0] == across.out * y->step[1] ? ow_ceil_div(SHARE_PIXELS, across.out) : 1;": "with rows that lie apart, any count but 1 would be wrong, and no case has both that and few inputs",
}
