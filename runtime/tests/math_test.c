// Holds each vector function to the bound that its file states, and all ISAs to the same bits.
// With the argument "all", it tries every float32, which takes most of an hour.
#include "opwright/math.h"

#include <float.h>

#include "check.h"
#include "math_probe.h"
#include "opwright/api.h"

#define DECLARE(isa, enumerator, is_supported) extern const math_probe probe_##isa;
#define ADDRESS(isa, enumerator, is_supported) &probe_##isa,
OW_COMPILED_ISAS(DECLARE)
static const math_probe *probes[ISAS];  // the widest first
static int probe_count;

static void find_probes(void) {
  const math_probe *built[] = {OW_COMPILED_ISAS(ADDRESS)};
  for (int k = ISAS - 1; k >= 0; k--) {
    if (strstr(ow_available_isas(), built[k]->isa)) probes[probe_count++] = built[k];
  }
}

#define EXACT(name, bound, exact, growth)                          \
  static long double exact_##name(long double x) { return exact; } \
  static long double growth_##name(long double x) { return growth; }
MATH_FUNCTIONS(EXACT)
#define LIST(name, bound, exact, growth) {#name, bound, exact_##name, growth_##name},
static const struct {
  const char *name;
  double bound;
  long double (*exact)(long double), (*growth)(long double);
} functions[] = {MATH_FUNCTIONS(LIST)};

static bool same(double a, double b) { return (isnan(a) && isnan(b)) || !memcmp(&a, &b, sizeof a); }

static double ulps(double got, long double exact, bool wide) {
  double rounded = wide ? (double)exact : (float)exact;
  if (!isfinite(rounded) || !isfinite(got) || exact == 0) return same(got, rounded) ? 0 : INFINITY;
  int exponent = ilogbl(exact), lowest = wide ? DBL_MIN_EXP - 1 : FLT_MIN_EXP - 1;
  return ldexpl(fabsl(got - exact), (wide ? 52 : 23) - (exponent < lowest ? lowest : exponent));
}

enum { BATCH = 1021 };  // a prime, so that every batch ends in a partial vector

typedef struct {
  double error, at;
} worst_case;

#define CHECK_BATCH(precision, type)                                                 \
  static void check_##precision(int f, const type *x, worst_case *worst) {           \
    type y[BATCH], other[BATCH];                                                     \
    probes[0]->functions[f].precision(y, x, BATCH);                                  \
    for (int k = 0; k < BATCH; k++) {                                                \
      double error = ulps(y[k], functions[f].exact(x[k]), sizeof(type) == 8);        \
      if (isfinite(error)) error /= functions[f].growth(x[k]);                       \
      if (error > worst->error) *worst = (worst_case){error, x[k]};                  \
    }                                                                                \
    for (int p = 1; p < probe_count; p++) {                                          \
      probes[p]->functions[f].precision(other, x, BATCH);                            \
      for (int k = 0; k < BATCH; k++) {                                              \
        CHECK(same(y[k], other[k]), "%s(%a) differs on %s", functions[f].name, x[k], \
              probes[p]->isa);                                                       \
      }                                                                              \
    }                                                                                \
  }
CHECK_BATCH(f32, float)
CHECK_BATCH(f64, double)

static void check_function(int f, uint64_t step) {
  const double edges[] = {0,       -0.0,      INFINITY, -INFINITY, NAN,     1,     -1,    0x1p-149,
                          DBL_MIN, 0x1p-1074, FLT_MAX,  DBL_MAX,   88.72,   88.73, -87.4, -103.97,
                          709.78,  709.79,    -708.4,   -745.13,   -745.14, 0.625, 20};
  worst_case worst[2] = {{0}};
  float narrow[BATCH] = {0};
  double wide[BATCH] = {0};
  for (size_t k = 0; k < sizeof edges / sizeof *edges; k++) narrow[k] = wide[k] = edges[k];
  for (uint64_t bits = 0; bits < (1ull << 32) + BATCH * step;) {
    check_f32(f, narrow, &worst[0]);
    check_f64(f, wide, &worst[1]);
    for (int k = 0; k < BATCH; k++, bits += step) {
      memcpy(&narrow[k], &(uint32_t){(uint32_t)bits}, 4);
      // Any bits at all; or a size at which the functions are neither flat nor out of range.
      memcpy(&wide[k], &(uint64_t){random_bits()}, 8);
      if (k % 4) wide[k] = ldexp((int64_t)random_bits(), (int)random_between(-68, -53));
    }
  }
  for (int w = 0; w < 2; w++) {
    printf("%s, float%d: %.3f ULP at %a\n", functions[f].name, 32 << w, worst[w].error,
           worst[w].at);
    CHECK(worst[w].error <= functions[f].bound, "the bound is %g", functions[f].bound);
  }
}

// Every half value widens exactly and comes back; around each midpoint, rounding is to nearest
// even.
#define CHECK_HALF(name, mantissa, bias)                                                     \
  static void check_##name(const math_probe *probe) {                                        \
    const int infinity = 0x7fff >> mantissa << mantissa;                                     \
    for (int bits = 0; bits < 0x10000; bits++) {                                             \
      int magnitude = bits & 0x7fff, exponent = magnitude >> mantissa;                       \
      double unit = ldexp(bits >> 15 ? -1 : 1, (exponent ? exponent : 1) - bias - mantissa); \
      double exact = unit * (magnitude % (1 << mantissa) + (exponent ? 1 << mantissa : 0));  \
      if (magnitude >= infinity) exact = magnitude > infinity ? NAN : exact * INFINITY;      \
      float middle = exact + unit / 2;                                                       \
      float x[4] = {0, nextafterf(middle, 0), middle, nextafterf(middle, unit * INFINITY)};  \
      ow_##name back[4];                                                                     \
      probe->widen_##name(x, &(ow_##name){bits}, 1);                                         \
      probe->narrow_##name(back, x, 4);                                                      \
      CHECK(same(x[0], exact), #name " %#x on %s", bits, probe->isa);                        \
      const int wanted[4] = {bits, bits, bits + (bits & 1), bits + 1};                       \
      if (isnan(exact)) CHECK((back[0].bits & 0x7fff) > infinity, #name " NaN %#x", bits);   \
      for (int k = 0; k < (magnitude < infinity ? 4 : magnitude == infinity); k++) {         \
        CHECK(back[k].bits == wanted[k], #name " of %a on %s", x[k], probe->isa);            \
      }                                                                                      \
    }                                                                                        \
  }
CHECK_HALF(f16, 10, 15)
CHECK_HALF(bf16, 7, 127)

int main(int argc, char **argv) {
  find_probes();
  printf("on %s\n", ow_available_isas());
  for (int p = 0; p < probe_count; p++) check_f16(probes[p]), check_bf16(probes[p]);
  for (size_t f = 0; f < sizeof functions / sizeof *functions; f++)
    check_function(f, argc > 1 ? 1 : whole_or_slice(2003, 16001));
  return 0;
}
