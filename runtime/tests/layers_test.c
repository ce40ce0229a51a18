// The convolution engine on random shapes, with filters packed once and not: right, the same on
// every ISA and thread count, within its scratch memory, and with one epilogue for each result.
#include "opwright/layers.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "check.h"
#include "opwright/convolution.h"
#include "runtime/base/scratch.h"

// The linker sends the layers' requests here. They release nothing before a task ends, so what is
// in use is what was asked for since the stack was last empty.
static int64_t scratch_bound, largest_scratch;
void *__real_ow_scratch_bytes(int64_t count, size_t size);
void *__wrap_ow_scratch_bytes(int64_t count, size_t size) {
  static _Thread_local int64_t used;
  used = (ow_scratch_top().block ? used : 0) + ow_round_up(count * size, 64);
  CHECK(used <= scratch_bound, "%ld bytes of scratch, over the bound of %ld", used, scratch_bound);
  return __real_ow_scratch_bytes(count, size);
}

// A linear layer is held as a 1 x 1 convolution of one row of pixels.
typedef struct {
  ow_conv_layer conv;
  bool is_linear;
  ow_convolution unpacked;  // if it has a y, this is run in place of the packed layer
  int64_t out[2], rows, pixel, strides[4];
  float *w;
  atomic_int *visits;
  char name[200];
} trial;

static float *random_floats(int64_t count) {
  float *values = malloc(count * sizeof(float) + !count);
  for (int64_t k = 0; k < count; k++) values[k] = random_between(-1000000, 1000000) / 1e6f;
  return values;
}

static int64_t any_of(int count, const int64_t *choices) {
  return choices[random_between(0, count - 1)];
}
#define ANY(...) any_of(sizeof((int64_t[]){__VA_ARGS__}) / 8, (int64_t[]){__VA_ARGS__})

// Negates the block, so that a later store to it shows.
static void epilogue(void *context, int64_t row, int64_t row_end, int64_t column,
                     int64_t column_end) {
  const trial *t = context;
  const int64_t filters = t->conv.shape.filters;
  CHECK(column % 16 == 0 && column < column_end && column_end <= filters && row < row_end &&
            row_end <= t->rows,
        "%s: a block at [%ld, %ld]", t->name, row, column);
  for (int64_t r = row; r < row_end; r++) {
    for (int64_t at = r * filters + column; at < r * filters + column_end; at++)
      t->conv.y[at] = -t->conv.y[at], t->visits[at]++;
  }
}

static void pack_and_run(void *context) {
  const trial *t = context;
  const ow_conv_layer *c = &t->conv;
  const int64_t n = c->shape.filters, k = c->shape.channels;
  if (t->unpacked.y.data) {
    ow_convolve(&t->unpacked);
  } else if (t->is_linear) {
    ow_linear_pack((float *)c->packed, (ow_matrix){t->w, ow_float32, t->strides[1], t->strides[0]},
                   n, k);
    ow_linear(
        &(ow_linear_layer){c->width, n, k, c->x, t->pixel, c->packed, c->bias, c->y, c->epilogue});
  } else {
    ow_conv_pack((float *)c->packed, t->w, t->strides, &c->shape);
    ow_conv(c);
  }
}

// Raises `scale` to the size of the largest input, and adds the size of each term to `sizes`.
static double direct_sum(const trial *t, int64_t row, int64_t filter, double *scale,
                         double *sizes) {
  const ow_conv_layer *c = &t->conv;
  const ow_conv_shape *s = &c->shape;
  const int64_t inputs = s->channels / s->groups, group = filter / (s->filters / s->groups);
  double sum = c->bias ? c->bias[filter] : 0;
  *sizes += fabs(sum);
  for (int64_t i = 0; i < s->kernel[0]; i++) {
    for (int64_t j = 0; j < s->kernel[1]; j++) {
      const int64_t y =
          row / t->out[1] % t->out[0] * s->stride[0] - s->padding[0] + i * s->dilation[0];
      const int64_t x = row % t->out[1] * s->stride[1] - s->padding[1] + j * s->dilation[1];
      if (y < 0 || y >= c->height || x < 0 || x >= c->width) continue;
      const int64_t pixel = (row / t->out[1] / t->out[0] * c->height + y) * c->width + x;
      const float *from = c->x + pixel * t->pixel + group * inputs;
      const float *w = t->w + filter * t->strides[0] + i * t->strides[2] + j * t->strides[3];
      for (int64_t k = 0; k < inputs; k++) {
        sum += (double)from[k] * w[k * t->strides[1]];
        *sizes += fabs((double)from[k] * w[k * t->strides[1]]);
        if (fabs(from[k]) > *scale) *scale = fabs(from[k]);
      }
    }
  }
  return sum;
}

static uint32_t bits_of(float x) {
  uint32_t bits = -1;
  if (!isnan(x)) memcpy(&bits, &x, sizeof x);
  return bits;
}

static bool is_same(float a, float b) { return bits_of(a) == bits_of(b); }

// Of all results, for layers_variants_test.py to compare between processors.
static uint64_t digest;

static void check_values(const trial *t) {
  const ow_conv_shape *s = &t->conv.shape;
  // 1e-5 of the standard deviation of a result, where a product's is a third.
  const int64_t terms = 1 + s->channels / s->groups * s->kernel[0] * s->kernel[1];
  const double limit = 1e-5 * sqrt(terms) / 3;
  for (int64_t at = 0; at < t->rows * s->filters; at++) {
    double scale = 1, sizes = 0;
    const double wanted = direct_sum(t, at / s->filters, at % s->filters, &scale, &sizes);
    const double allowed = fmin(limit * scale, terms * 0x1p-24 * sizes);
    const float got = t->conv.epilogue.run ? -t->conv.y[at] : t->conv.y[at];
    CHECK(isfinite(wanted) ? fabs(got - wanted) <= allowed : is_same(got, wanted),
          "%s: [%ld, %ld] is %.9g, not %.9g", t->name, at / s->filters, at % s->filters, got,
          wanted);
  }
}

static void check_scratch_grows(const ow_conv_layer *c) {
  for (int axis = 0; axis < 3; axis++) {
    ow_conv_layer larger = *c;
    int64_t *size = (int64_t *[]){&larger.batch, &larger.height, &larger.width}[axis];
    for (int64_t before = ow_conv_scratch_bytes(c); *size < 100000; *size += 1 + *size / 4) {
      const int64_t bytes = ow_conv_scratch_bytes(&larger);
      CHECK(bytes >= before && bytes < 3 << 20, "%ld bytes of scratch after %ld", bytes, before);
      before = bytes;
    }
  }
}

static void check_everywhere(trial *t, int64_t packed_floats) {
  const int64_t count = t->rows * t->conv.shape.filters;
  float *first = NULL;
  for (int run = 0; run < ISAS * 3; run++) {
    if (ow_set_isa(isas[run / 3]) || run < 2) continue;
    ow_set_num_threads((int[]){1, 2, 7}[run % 3]);
    memset((float *)t->conv.packed, 0xff, packed_floats * sizeof(float));
    memset(t->conv.y, 0xff, count * sizeof(float));
    memset(t->visits, 0, count * sizeof *t->visits);
    CHECK(!ow_protect(pack_and_run, t), "%s", ow_last_error());
    if (!first) {
      first = memcpy(malloc(count * sizeof(float) + 1), t->conv.y, count * sizeof(float));
      check_values(t);
      for (int64_t at = 0; at < count; at++) digest = digest * 1000003 + bits_of(first[at]);
    }
    for (int64_t at = 0; at < count; at++) {
      CHECK(is_same(first[at], t->conv.y[at]), "%s differs on %s", t->name, isas[run / 3]);
      CHECK(t->visits[at] == !!t->conv.epilogue.run, "%s: %d epilogues", t->name, t->visits[at]);
    }
  }
  free(first);
}

// The same layer by ow_convolve, with x as it is or in planes.
static void check_unpacked(trial *t) {
  const ow_conv_layer *c = &t->conv;
  const ow_conv_shape *s = &c->shape;
  const int64_t pixels = c->height * c->width, count = c->batch * pixels * s->channels;
  ow_convolution *u = &t->unpacked;
  *u = (ow_convolution){c->batch, s->groups, s->channels / s->groups, s->filters / s->groups};
  for (int d = 0; d < 2; d++) {
    u->axes[d] = (ow_axis){d ? c->width : c->height,
                           t->out[d],
                           s->kernel[d],
                           s->stride[d],
                           s->padding[d],
                           s->dilation[d]};
  }
  u->x = (ow_planes){(float *)c->x, pixels * s->channels, 1, {c->width * s->channels, s->channels}};
  float *planes = malloc(count * sizeof(float) + 1);
  for (int64_t at = 0; at < count; at++)
    planes[at % s->channels * c->batch * pixels + at / s->channels] = c->x[at];
  if (ANY(0, 1)) u->x = (ow_planes){planes, pixels, c->batch * pixels, {c->width, 1}};
  u->y =
      (ow_planes){c->y, t->rows / c->batch * s->filters, 1, {t->out[1] * s->filters, s->filters}};
  const int64_t *steps = t->strides;
  u->w = (ow_filters){t->w, u->outputs * steps[0], steps[0], steps[1], {steps[2], steps[3]}};
  u->bias = (float *)c->bias, u->bias_step = 1, u->dtype = ow_float32;
  t->conv.epilogue.run = NULL;
  scratch_bound = INT64_MAX;
  check_everywhere(t, 0);
  free(planes);
}

static void check_layer(ow_conv_layer layer, bool is_linear) {
  trial t = {layer, is_linear};
  ow_conv_layer *c = &t.conv;
  const ow_conv_shape *s = &c->shape;
  for (int axis = 0; axis < 2; axis++) {
    const int64_t room = (axis ? c->width : c->height) + 2 * s->padding[axis] +
                         s->more_padding[axis] - s->dilation[axis] * (s->kernel[axis] - 1);
    t.out[axis] = room > 0 ? (room - 1) / s->stride[axis] + 1 : 0;
  }
  t.rows = c->batch * t.out[0] * t.out[1];
  t.pixel = s->channels + (is_linear ? ANY(0, 0, 5) : 0);
  snprintf(t.name, sizeof t.name,
           "%ld x %ld x %ld x %ld to %ld in %ld groups, kernel %ld x %ld, stride %ld", c->batch,
           c->height, c->width, s->channels, s->filters, s->groups, s->kernel[0], s->kernel[1],
           s->stride[1]);
  // The filters are contiguous, channels-last or transposed, and sometimes spread out.
  const int64_t sizes[] = {s->filters, s->channels / s->groups, s->kernel[0], s->kernel[1]};
  const int *order = (int[][4]){{3, 2, 1, 0}, {1, 3, 2, 0}, {0, 1, 3, 2}}[random_between(0, 2)];
  int64_t weights = ANY(1, 1, 1, 2);
  for (int k = 0; k < 4; k++) t.strides[order[k]] = weights, weights *= sizes[order[k]];
  t.w = random_floats(weights);
  for (int64_t k = ANY(0, 0, 0, weights / 8, 2 * weights); k > 0; k--)
    t.w[random_between(0, weights - 1)] = 0;
  const int64_t inputs = c->batch * c->height * c->width * t.pixel;
  float *x = random_floats(inputs), *bias = ANY(0, 1, 1) ? random_floats(s->filters) : NULL;
  // None of these may harm a result that it has no part in.
  for (int k = ANY(0, 0, 1, 4); inputs && k > 0; k--)
    x[random_between(0, inputs - 1)] = (float[]){ANY(1e4, 1e18), INFINITY, -INFINITY, NAN}[k - 1];
  const int64_t floats =
      is_linear ? ow_linear_packed_floats(s->filters, s->channels) : ow_conv_packed_floats(s);
  c->x = x, c->bias = bias, c->packed = aligned_alloc(64, floats * sizeof(float) + 64 * !floats);
  c->y = random_floats(t.rows * s->filters);
  t.visits = malloc(t.rows * s->filters * sizeof *t.visits + 1);
  if (ANY(0, 1, 1, 1)) c->epilogue = (ow_epilogue){epilogue, &t};
  scratch_bound = is_linear ? ow_linear_scratch_bytes(c->width, s->filters, s->channels)
                            : ow_conv_scratch_bytes(c);
  largest_scratch = ow_max_i64(largest_scratch, scratch_bound);
  check_scratch_grows(c);
  check_everywhere(&t, floats);
  if (!is_linear && t.rows && ANY(0, 1)) check_unpacked(&t);
  free(t.w), free(x), free(bias), free((float *)c->packed), free(c->y), free(t.visits);
}

// Sizes come in structures, since the order in which arguments draw their random numbers differs
// between processors.
typedef struct {
  int64_t m, n, k;
} linear_sizes;
#define CHECK_LINEAR(...) check_linear((linear_sizes){__VA_ARGS__})

static void check_linear(linear_sizes s) {
  check_layer((ow_conv_layer){{s.k, s.n, 1, {1, 1}, {1, 1}, {0, 0}, {1, 1}}, 1, 1, s.m}, true);
}

typedef struct {
  int64_t groups, inputs, outputs, kernel, stride;
  int64_t most;  // an image has up to `most` x `most` pixels, and may have them in one line
} conv_sizes;
#define CHECK_CONV(...) check_conv((conv_sizes){__VA_ARGS__})

static void check_conv(conv_sizes z) {
  ow_conv_layer c = {{z.groups * z.inputs, z.groups * z.outputs, z.groups},
                     random_between(1, 2),
                     random_between(1, z.most),
                     random_between(1, z.most)};
  ow_conv_shape *s = &c.shape;
  const bool is_odd = !random_between(0, 3);
  for (int axis = 0; axis < 2; axis++) {
    s->kernel[axis] = is_odd ? random_between(1, z.kernel + 1) : z.kernel;
    s->stride[axis] = is_odd ? ANY(1, 1, 2, 3) : z.stride;
    s->dilation[axis] = is_odd ? random_between(1, 3) : 1;
    s->padding[axis] = ANY(z.kernel / 2, z.kernel / 2, 0, z.kernel + 1);
  }
  if (is_odd && ANY(0, 1)) c.width *= c.height, c.height = s->kernel[0] = 1, s->padding[0] = 0;
  for (int axis = 0; axis < 2; axis++) s->more_padding[axis] = ANY(0, 0, 1, 3, -s->padding[axis]);
  s->usual_size[0] = s->usual_size[1] = ANY(7, 10, 56);
  s->usual_batch = ANY(0, 1, 2);
  check_layer(c, false);
}

typedef struct {
  ow_product first;
  int64_t count;
} batch;

static void multiply_batch(void *context) {
  const batch *b = context;
  const ow_product *p = &b->first;
  ow_gemm_batch(p, b->count, p->m * p->k, 0, p->m * p->n, p->n);
}

static void check_batch(int64_t count, int64_t m, int64_t n, int64_t k) {
  float *a = random_floats(count * m * k), *b = random_floats(k * n);
  float *c = random_floats(count * m * n), *bias = random_floats(count * n);
  batch job = {{m,
                n,
                k,
                {a, ow_float32, k, 1},
                {b, ow_float32, n, 1},
                {c, ow_float32, n, 1},
                {bias, ow_float32, 0, 1}},
               count};
  scratch_bound = INT64_MAX;
  ow_set_num_threads(2);
  CHECK(!ow_protect(multiply_batch, &job), "%s", ow_last_error());
  for (int64_t at = 0; at < count * m * n; at++) {
    double sum = bias[at / (m * n) * n + at % n];
    for (int64_t i = 0; i < k; i++) sum += (double)a[at / n * k + i] * b[i * n + at % n];
    CHECK(fabs(c[at] - sum) <= 1e-5 * sqrt(k), "element %ld of %ld products", at, count);
  }
  free(a), free(b), free(c), free(bias);
}

int main(int argc, char **argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 48;
  for (int round = 0; round < rounds; round++) {
    // The largest m, n and k of each family.
    const int64_t limits[][3] = {
        {9, 9, 9}, {70, 150, 70}, {8, 2500, 60}, {40, 70, 1300}, {700, 40, 30}};
    for (int k = 0; k < 5; k++) {
      CHECK_LINEAR(random_between(0, limits[k][0]), random_between(0, limits[k][1]),
                   random_between(0, limits[k][2]));
    }
    CHECK_CONV(1, random_between(0, 4), random_between(1, 70), ANY(3, 4, 7), ANY(1, 2, 4), 20);
    CHECK_CONV(1, ANY(30, 200, 400), random_between(1, 20), ANY(1, 3, 3), ANY(1, 2), 6);
    CHECK_CONV(1, 31, 5, 13, 4, 14);
    CHECK_CONV(ANY(1, 1, 3), random_between(16, 40), ANY(16, 24, 33, 64, 70), 3, 1, 14);
    CHECK_CONV(1, 16, ANY(16, 150), 3, 1, round % 8 ? 8 : 36);
    CHECK_CONV(random_between(2, 9), random_between(1, 12), random_between(1, 33), 3, ANY(1, 2),
               10);
    for (int k = 0; k < 4; k++) {
      CHECK_CONV(ANY(1, 3, 7, 16, 21, 40), 1, 1, ANY(3, 3, 4, 5, 7, 9), ANY(1, 2), 24);
      CHECK_CONV(random_between(2, 20), ANY(1, 2, 3, 4, 8), ANY(2, 4, 8), 3, ANY(1, 2), 16);
    }
    CHECK_CONV(ANY(257, 273, 530), 1, ANY(1, 1, 2), 3, 1, round % 8 ? 8 : 30);
  }
  CHECK_CONV(1, 420, 40, 3, 1, 9);
  // Larger than the caches, and with more taps than are packed at a time.
  check_layer((ow_conv_layer){{1100, 1100, 1100, {3, 3}, {16, 2}, {1, 1}, {1, 1}}, 1, 128, 30},
              false);
  check_layer((ow_conv_layer){{2, 17, 1, {2, 700}, {1, 1}, {0, 2}, {1, 1}}, 1, 2, 703}, false);
  CHECK_LINEAR(300, 120, 400);
  CHECK(largest_scratch > 100000, "no layer took Winograd's algorithm");
  check_batch(0, 3, 4, 5), check_batch(500, 3, 4, 5), check_batch(3, 130, 130, 130);
  printf("%016lx\n", digest);
  return 0;
}
