// As in kernel.c: chunks in the WY form, by the modules, and the recurrence for what they leave.
#include "bounds.h"
#include "chunk.cuh"

// The rule one token at a time, for a strip of one head's columns. With `is_fallback`, only for a
// strip where the modules met a NaN or an infinity, which a chunk spreads to the tokens before it.
template <class T>
__global__ void recurrence_kernel(int64_t items, sizes size, float scale, bool is_fallback,
                                  const T *q, const T *k, const T *v, const float *g,
                                  const float *beta, const float *state, T *output,
                                  float *final_state) {
  EACH_ITEM(item, items) {
    int64_t head = item;
    const int64_t column = take_column(head, size.V), start = head * size.K * size.V + column;
    const int64_t first = token_at(size, head, 0), rows = column < size.V ? size.K : 0;
    if (is_fallback) {
      float redo = 0;
#pragma unroll 8
      for (int64_t t = threadIdx.y; t < (column < size.V ? size.S : 0); t += WARPS) {
        redo += ow::widen(output[(first + t * size.H) * size.V + column]) * 0;
      }
      if (!__syncthreads_or(redo != 0)) continue;
    }
    const float *before = state;
    const auto held = [&](int64_t r) { return before ? before[start + r * size.V] : 0; };
    for (int64_t t = 0; t < size.S; t++, before = final_state) {
      const int64_t at = first + t * size.H;
      const float decay = expf(g[at]),
                  value = column < size.V ? ow::widen(v[at * size.V + column]) : 0;
      float predicted = 0, read = 0;
#pragma unroll 8
      for (int64_t r = threadIdx.y; r < rows; r += WARPS) {
        predicted = fmaf(ow::widen(k[at * size.K + r]), held(r) * decay, predicted);
      }
      const float update = (value - ow::column_reduce(predicted, ow::Sum())) * beta[at];
      for (int64_t r = threadIdx.y; r < rows; r += WARPS) {
        const float next = fmaf(ow::widen(k[at * size.K + r]), update, held(r) * decay);
        read = fmaf(ow::widen(q[at * size.K + r]) * scale, next, read);
        final_state[start + r * size.V] = next;
      }
      read = ow::column_reduce(read, ow::Sum());
      if (!threadIdx.y && column < size.V) output[at * size.V + column] = ow::narrow<T>(read);
    }
  }
}

template <class T>
const float *dense_gate(ow::Stream &stream, const ow_tensor *t) {
  return t->dtype == ow_float32 ? ow::dense<float>(stream, t) : ow::dense<float, T>(stream, t);
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *q, const ow_tensor *k, const ow_tensor *v,
             const ow_tensor *g, const ow_tensor *beta, const ow_tensor *state,
             const ow_tensor *output, const ow_tensor *final_state) {
  const sizes size = sizes_of(q->shape[0], q->shape[1], q->shape[2], q->shape[3], v->shape[3]);
  const T *queries = ow::dense<T>(stream, q), *keys = ow::dense<T>(stream, k),
          *values = ow::dense<T>(stream, v);
  const float *logs = dense_gate<T>(stream, g), *rates = dense_gate<T>(stream, beta),
              *first = ow::dense<float>(stream, state);
  T *outputs = ow::room_for<T>(stream, output);
  float *last = ow::room_for<float>(stream, final_state);
  // With no token, it is the scan that hands the state on.
  const bool in_chunks = !size.S || size.S >= FEWEST_IN_A_CHUNK;
  if (in_chunks)
    run_modules<T>(stream, size, queries, keys, values, logs, rates, first, outputs, last);
  launch_items(stream, recurrence_kernel<T>, size.B * size.H * ow_ceil_div(size.V, WIDTH), WARPS,
               size, float(1 / sqrt(size.K)), in_chunks, queries, keys, values, logs, rates, first,
               outputs, last);
  ow::deliver(stream, output, outputs);
  ow::deliver(stream, final_state, last);
}
