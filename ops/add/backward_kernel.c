// Sums the gradient over the dimensions along which the operand was broadcast, in two stages.
//
// It is read in strips along its innermost dimension, which is either kept or summed. The terms are
// cut into groups, by their number alone. sum_groups gives each group a Kahan sum, which takes
// RECENT terms at a time, and merge_groups adds those in order.
#include "opwright/kernel.h"
#include "opwright/sum.h"

enum { STRIP = 2048, GROUP_ELEMENTS = 1 << 16, MOST_GROUPS = 16, RECENT = 16 };

typedef struct {
  ow_sum_plan plan;
  int64_t results, terms;
  const ow_t *grad;
  ow_t *out;
  ow_real *partial;  // [group][result]
  int64_t groups;
  bool sums_strips;  // else each strip is added to a strip of results
  // The innermost dimension, and its strips.
  int64_t length, step, strips;
} job;

static const ow_t *consecutive(const job *j, const ow_t *from, int64_t count, ow_t *buffer) {
  if (j->step == 1) return from;
  for (int64_t k = 0; k < count; k++) buffer[k] = from[k * j->step];
  return buffer;
}

static int64_t offset_in(const ow_space *space, int64_t index, int tensor) {
  int64_t offsets[OW_MAX_TENSORS];
  ow_space_offsets(space, space->ndim, index, offsets);
  return offsets[tensor];
}

// Strip `index` of a space starts at this point of it, and has `*count` elements.
static int64_t strip_start(const job *j, int64_t index, int64_t *count) {
  const int64_t along = index % j->strips * STRIP;
  *count = ow_min_i64(STRIP, j->length - along);
  return index / j->strips * j->length + along;
}

// The strips of a space, or its points if the strips lie in the other one.
static int64_t items_in(const job *j, int64_t points, bool has_strips) {
  return has_strips && points ? points / j->length * j->strips : points;
}

static void add_term(const job *j, const ow_t *from, int64_t term, int64_t count, ow_real *recent) {
  ow_t buffer[STRIP];
  const int64_t point = j->sums_strips ? strip_start(j, term, &count) : term;
  const ow_t *strip = consecutive(j, from + offset_in(&j->plan.summed, point, 0), count, buffer);
  // A sum prefetches from `result` on.
  const ow_row row = {count, .fetches = j->sums_strips, .result = (const char *)strip + 1536};
  if (j->sums_strips) recent[0] += OW_SUM(i, row, ow_load(strip, i))[0];
  else OW_FOR(i, ow_row_of(count), ow_accumulate(recent, i, ow_load(strip, i)));
}

// Four streams keep more reads in flight, and the sums are stored a quarter as often.
static void add_four_terms(const job *j, const ow_t *from, int64_t term, int64_t count,
                           ow_real *recent) {
  const ow_t *s[4];
  for (int k = 0; k < 4; k++) s[k] = from + offset_in(&j->plan.summed, term + k, 0);
  OW_FOR(
      i, ow_row_of(count),
      ow_accumulate(recent, i,
                    (ow_load(s[0], i) + ow_load(s[1], i)) + (ow_load(s[2], i) + ow_load(s[3], i))));
}

static void sum_groups(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const int64_t terms = items_in(j, j->terms, j->sums_strips);
  const int64_t results = items_in(j, j->results, !j->sums_strips);
  ow_real recent[STRIP];
  for (int64_t task = begin; task < end; task++) {
    const int64_t group = task / results, last = terms * (group + 1) / j->groups;
    int64_t width = 1;
    const int64_t first = j->sums_strips ? task % results : strip_start(j, task % results, &width);
    const ow_t *from = j->grad + offset_in(&j->plan.kept, first, 0);
    ow_real *sums = j->partial + group * j->results + first;
    memset(sums, 0, width * sizeof *sums);
    memset(recent, 0, width * sizeof *sums);
    for (int64_t term = terms * group / j->groups; term < last;) {
      for (const int64_t stop = ow_min_i64(term + RECENT, last); term < stop;) {
        const bool takes_four = !j->sums_strips && j->step == 1 && term + 4 <= stop;
        if (takes_four) add_four_terms(j, from, term, width, recent);
        else add_term(j, from, term, width, recent);
        term += takes_four ? 4 : 1;
      }
      ow_carry(sums, recent, width);
    }
  }
}

static void merge_groups(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const ow_space *kept = &j->plan.kept;
  const int64_t length = kept->shape[kept->ndim - 1], step = kept->stride[1][kept->ndim - 1];
  for (int64_t first = begin, count; first < end; first += count) {
    count = ow_min_i64(ow_min_i64(STRIP, end - first), length - first % length);
    ow_t totals[STRIP], *to = j->out + offset_in(kept, first, 1);
    OW_FOR(i, ow_row_of(count), ({
             ow_vec total = ow_load(j->partial + first, i);
             for (int64_t group = 1; group < j->groups; group++)
               total += ow_load(j->partial + group * j->results + first, i);
             ow_store(totals, i, total);
           }));
    for (int64_t k = 0; k < count; k++) to[k * step] = totals[k];
  }
}

OW_KERNEL void kernel(const ow_tensor *grad, const ow_tensor *operand, const ow_tensor *out) {
  job j = {.grad = grad->data, .out = out->data};
  ow_plan_sum(&j.plan, (ow_tensor[]){*grad, *out}, 2);
  const ow_space *kept = &j.plan.kept, *summed = &j.plan.summed;
  j.results = ow_space_size(kept), j.terms = ow_space_size(summed);
  const int64_t across = ow_abs_i64(kept->stride[0][kept->ndim - 1]);
  const int64_t along = ow_abs_i64(summed->stride[0][summed->ndim - 1]);
  j.sums_strips = j.terms > 1 && (j.results == 1 || along < across);
  const ow_space *inner = j.sums_strips ? summed : kept;
  j.length = inner->shape[inner->ndim - 1];
  j.step = inner->stride[0][inner->ndim - 1];
  j.strips = ow_ceil_div(j.length, STRIP);
  j.groups = ow_min_i64(j.terms * j.results / GROUP_ELEMENTS, j.terms / 32);
  j.groups = ow_max_i64(1, ow_min_i64(j.groups, MOST_GROUPS));
  j.partial = ow_scratch(ow_real, j.groups * j.results);

  const int64_t tasks = j.groups * items_in(&j, j.results, !j.sums_strips);
  const int64_t elements = ow_ceil_div(j.results * ow_max_i64(j.terms, 1), tasks);
  ow_parallel_for(tasks, GROUP_ELEMENTS / elements, sum_groups, &j);
  ow_parallel_for(j.results, GROUP_ELEMENTS, merge_groups, &j);
}
