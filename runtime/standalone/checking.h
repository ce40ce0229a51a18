// The parts of `make check` that all models share. They are no part of a model's library.
#ifndef OPWRIGHT_STANDALONE_CHECKING_H_
#define OPWRIGHT_STANDALONE_CHECKING_H_

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opwright/tensor.h"
#include "stored.h"

#define ow_give_up(...) (fprintf(stderr, __VA_ARGS__), fputs("\n", stderr), exit(2))

// It is full of NaNs, so that what is read before it is written shows.
static void *ow_take_memory(size_t bytes) {
  void *memory = malloc(bytes ? bytes : 1);
  if (!memory) ow_give_up("could not allocate %zu bytes", bytes);
  return memset(memory, 0xff, bytes);
}

static void *ow_read_file(const char *path, size_t *bytes) {
  FILE *file = fopen(path, "rb");
  const long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) : -1;
  if (size < 0) ow_give_up("%s: %s", path, strerror(errno));
  rewind(file);
  void *contents = ow_take_memory(size);
  *bytes = fread(contents, 1, size, file);
  fclose(file);
  return contents;
}

// A pool that needs no threads.
static void ow_work_in_turn(void *self, int count, void (*work)(void *, int), void *job) {
  while (count--) work(job, count);
}

// An element may be off by tolerance * (its magnitude + typical).
typedef struct {
  const char *name;
  ow_dtype dtype;
  int64_t count;
  const void *elements;
  double tolerance, typical;
  const double *exact;  // from a float64 run, or NULL
} ow_recorded;

// The caller's tolerance is the whole rule for floats. Integers have none, and must still be equal.
static void ow_set_tolerance(ow_recorded *wanted, const char *text) {
  char *end;
  const double tolerance = strtod(text, &end);
  if (end == text || *end || !(tolerance >= 0 && isfinite(tolerance))) {
    ow_give_up("the tolerance is \"%s\"; supported: a number of 0 or more, such as 1e-3", text);
  }
  if (wanted->tolerance) wanted->tolerance = tolerance, wanted->exact = NULL;
}

static double ow_from_half(uint16_t bits, int fraction_bits) {
  const int top = 0x7fff >> fraction_bits, exponent = bits >> fraction_bits & top;
  const int one = 1 << fraction_bits, fraction = bits & (one - 1);
  double size = ldexp(exponent ? one + fraction : 2 * fraction, exponent - top / 2 - fraction_bits);
  if (exponent == top) size = fraction ? NAN : INFINITY;
  return bits >> 15 ? -size : size;
}

// On both x86-64 and AArch64, a long double holds any 64-bit integer.
static long double ow_element_of(ow_dtype dtype, const void *elements, int64_t k) {
  switch (dtype) {
    case ow_float32: return ((const float *)elements)[k];
    case ow_float64: return ((const double *)elements)[k];
    case ow_float16: return ow_from_half(((const uint16_t *)elements)[k], 10);
    case ow_bfloat16: return ow_from_half(((const uint16_t *)elements)[k], 7);
    case ow_int8: return ((const int8_t *)elements)[k];
    case ow_int16: return ((const int16_t *)elements)[k];
    case ow_int32: return ((const int32_t *)elements)[k];
    case ow_int64: return ((const int64_t *)elements)[k];
    case ow_uint16: return ((const uint16_t *)elements)[k];
    case ow_uint32: return ((const uint32_t *)elements)[k];
    case ow_uint64: return ((const uint64_t *)elements)[k];
    default: return ((const uint8_t *)elements)[k];
  }
}

// NaN where only one of the two is NaN, or `want` is an infinity and `found` another value.
static double ow_distance(long double found, long double want, double typical) {
  if (found == want || (isnan(found) && isnan(want))) return 0;
  return fabsl(found - want) / (fabsl(want) + typical);
}

// Our largest and our mean distance from the float64 run may each be so many times eager's. In a
// half type, the largest alone would let almost anything pass. Two right runs of a language model
// in bfloat16 differ in the mean by 2 times or more.
enum { ow_error_ratio = 4 };

// Whether eager's own rounding explains a difference. Prints the figures.
static bool ow_is_as_accurate(const ow_recorded *wanted, const void *elements) {
  double largest[2] = {0}, sum[2] = {0};
  int64_t count = 0;
  for (int64_t k = 0; k < wanted->count; k++) {
    const long double found = ow_element_of(wanted->dtype, elements, k);
    const long double eager = ow_element_of(wanted->dtype, wanted->elements, k);
    const double exact = wanted->exact[k];
    if (!isfinite(found) || !isfinite(eager) || !isfinite(exact)) {
      if (!(ow_distance(found, eager, wanted->typical) <= wanted->tolerance)) return false;
      continue;
    }
    for (int side = 0; side < 2; side++) {
      const double error = ow_distance(side ? eager : found, exact, wanted->typical);
      largest[side] = fmax(largest[side], error);
      sum[side] += error;
    }
    count++;
  }
  printf("%s against float64: largest error %.2g, eager's %.2g; mean %.2g, eager's %.2g\n",
         wanted->name, largest[0], largest[1], sum[0] / count, sum[1] / count);
  return isfinite(sum[0]) && largest[0] <= ow_error_ratio * largest[1] &&
         sum[0] <= ow_error_ratio * sum[1];
}

// Prints the verdict.
static bool ow_compare(const ow_recorded *wanted, const void *elements, int threads) {
  const bool is_exact = !wanted->tolerance;
  int64_t wrong = 0, first = 0;
  double largest = 0;
  for (int64_t k = 0; k < wanted->count; k++) {
    const long double found = ow_element_of(wanted->dtype, elements, k);
    // Such as an argmax of two close values.
    if (is_exact && wanted->exact && found == wanted->exact[k]) continue;
    const long double want = ow_element_of(wanted->dtype, wanted->elements, k);
    const double error = ow_distance(found, want, wanted->typical);
    largest = fmax(largest, error);
    if (!(error <= wanted->tolerance) && !wrong++) first = k;
  }
  if (wrong && !is_exact && wanted->exact && ow_is_as_accurate(wanted, elements)) {
    printf("%s, %d thread%s: as close to a float64 run as eager is\n", wanted->name, threads,
           threads > 1 ? "s" : "");
    return true;
  }
  if (wrong) {
    printf("%s[%" PRId64 "] is %.9Lg, and eager gave %.9Lg\n", wanted->name, first,
           ow_element_of(wanted->dtype, elements, first),
           ow_element_of(wanted->dtype, wanted->elements, first));
  }
  printf("%s, %d thread%s: %" PRId64 " of %" PRId64 " wrong; largest error %.2g, allowed %.2g\n",
         wanted->name, threads, threads > 1 ? "s" : "", wrong, wanted->count, largest,
         wanted->tolerance);
  return !wrong;
}

#endif
