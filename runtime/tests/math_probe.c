#include "math_probe.h"

#include "opwright/math.h"

#define MAP(name, To, to, From, from, lanes, function)             \
  static void name(To *y, const From *x, int count) {              \
    for (int k = 0; k < count; k += lanes) {                       \
      int n = count - k < lanes ? count - k : lanes;               \
      ow_store_##to(y + k, n, function(ow_load_##from(x + k, n))); \
    }                                                              \
  }

#define ow_sigmoid_slope(x)               \
  ({                                      \
    __auto_type slope = (x);              \
    ow_sigmoid_with_slope(slope, &slope); \
    slope;                                \
  })

#define DEFINE(name, bound, exact, growth)                            \
  MAP(name##_of_f32, float, f32, float, f32, OW_LANES_F32, ow_##name) \
  MAP(name##_of_f64, double, f64, double, f64, OW_LANES_F64, ow_##name)
MATH_FUNCTIONS(DEFINE)
MAP(widen_f16, float, f32, ow_f16, f16, OW_LANES_F32, )
MAP(narrow_f16, ow_f16, f16, float, f32, OW_LANES_F32, )
MAP(widen_bf16, float, f32, ow_bf16, bf16, OW_LANES_F32, )
MAP(narrow_bf16, ow_bf16, bf16, float, f32, OW_LANES_F32, )

#define QUOTE_(name) #name
#define QUOTE(name) QUOTE_(name)
#define LIST(name, bound, exact, growth) {name##_of_f32, name##_of_f64},
const math_probe OW_PASTE(probe_, OW_ISA) = {
    QUOTE(OW_ISA), {MATH_FUNCTIONS(LIST)}, widen_f16, narrow_f16, widen_bf16, narrow_bf16};
