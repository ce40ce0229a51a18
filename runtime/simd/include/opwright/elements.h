// Loads, stores and loops for a file that is compiled once for each dtype and ISA:
//
//   ow_t      an element as it is stored
//   ow_real   an element as it is computed: float for the narrower floats, else ow_t
//   ow_vec    OW_LANES of ow_real
#ifndef OPWRIGHT_ELEMENTS_H_
#define OPWRIGHT_ELEMENTS_H_

#include "opwright/float8.h"
#include "opwright/math.h"
#include "opwright/tensor.h"

// The generated source defines OW_STORED, OW_COMPUTED and OW_DTYPE; and OW_FLOATING as 0 or 1.
typedef OW_STORED ow_t;
typedef OW_COMPUTED ow_real;
typedef OW_VECTOR(OW_COMPUTED) ow_vec;
typedef __typeof__((ow_vec){0} < 0) ow_mask;
// A `float` argument of an elementwise or row-wise kernel.
#if OW_FLOATING
typedef ow_real ow_scalar;
#else
typedef double ow_scalar;
#endif
enum { OW_LANES = OW_VECTOR_BYTES / sizeof(ow_real) };

// Marks the functions of a kernel file.
#define OW_KERNEL OW_INLINE

OW_INLINE ow_vec ow_splat(ow_real x) { return x - (ow_vec){0}; }

// A vector's worth of positions in an array. OW_FOR makes them.
typedef struct {
  int64_t offset;
  int count;  // the lanes that are in range
} ow_index;

#if OW_FLOATING
// `p` points to ow_t or to ow_real. Lanes out of range load as zero, and are not stored.
#define ow_load(p, i)        \
  _Generic(*(p),             \
      float: ow_load_f32,    \
      double: ow_load_f64,   \
      ow_f16: ow_load_f16,   \
      ow_e4m3: ow_load_e4m3, \
      ow_e5m2: ow_load_e5m2, \
      ow_bf16: ow_load_bf16)((p) + (i).offset, (i).count)
// Its value is `v`, so a reduction can keep what it adds up.
#define ow_store(p, i, v)                                                 \
  ({                                                                      \
    const ow_vec ow_stored_ = (v);                                        \
    _Generic(*(p),                                                        \
        float: ow_store_f32,                                              \
        double: ow_store_f64,                                             \
        ow_f16: ow_store_f16,                                             \
        ow_e4m3: ow_store_e4m3,                                           \
        ow_e5m2: ow_store_e5m2,                                           \
        ow_bf16: ow_store_bf16)((p) + (i).offset, (i).count, ow_stored_); \
    ow_stored_;                                                           \
  })
#else
// Any non-zero bool is true, and true is 1.
OW_INLINE ow_vec ow_canonical(ow_vec v) { return OW_DTYPE == ow_bool8 ? (ow_vec)(v != 0) & 1 : v; }

OW_INLINE ow_vec ow_load(const ow_t *p, ow_index i) {
  return ow_canonical((ow_vec)ow_load_lanes(p + i.offset, i.count, sizeof *p));
}

OW_INLINE void ow_store(ow_t *p, ow_index i, ow_vec v) {
  ow_store_lanes(p + i.offset, i.count, sizeof *p, (ow_vu8)ow_canonical(v));
}
#endif

// One element.
OW_INLINE ow_real ow_get(const ow_t *p) {
  ow_t lanes[OW_LANES];
  OW_UNROLLED(k, OW_LANES) lanes[k] = *p;
  return ow_load(lanes, ((ow_index){0, OW_LANES}))[0];
}
OW_INLINE void ow_put(ow_t *p, ow_real x) { ow_store(p, ((ow_index){0, 1}), ow_splat(x)); }

#include "opwright/loops.h"

#endif
