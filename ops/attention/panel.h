// The scores of a panel of queries against a tile of keys.
//
// Each query has a lane, and each key a row. So a softmax needs no sum across lanes, keys and
// values need no transposing, and a query's bits do not depend on which others share its panel.
#ifndef OPS_ATTENTION_PANEL_H_
#define OPS_ATTENTION_PANEL_H_

#include "product.h"
#include "softmax.h"

// TILE is a multiple of OW_TILE_ROWS and of every OW_LANES.
enum { PANEL = OW_TILE_COLUMNS, TILE = 96 };

typedef struct {
  int64_t first, count;               // its queries
  int64_t least_visible, visible;     // how many keys the first sees, and the last
  ow_real extra_visible[PANEL];       // of each, beyond the least
  const void *mask[PANEL];            // each one's row
  ow_real peak[PANEL], total[PANEL];  // the highest score so far, and the sum of e^(score - peak)
  ow_real *queries;                   // scaled, a query in each column
  int64_t pitch;                      // of `queries` and of the scores
} panel;

// Spare lanes repeat the last query's mask and visible keys.
static void start_panel(panel *n, const problem *p, int64_t group, int64_t first) {
  n->first = first, n->count = ow_min_i64(PANEL, p->queries - first);
  n->least_visible = visible_keys(p, first), n->visible = visible_keys(p, first + n->count - 1);
  const view mask = p->mask ? view_of(p, p->mask, group, QUERIES) : (view){};
  for (int c = 0; c < PANEL; c++) {
    const int64_t query = first + ow_min_i64(c, n->count - 1);
    n->extra_visible[c] = visible_keys(p, query) - n->least_visible;
    n->mask[c] = p->mask ? row_of(&mask, query) : NULL;
    n->peak[c] = LOWEST, n->total[c] = 0;
  }
}

// The part of the mask that a panel meets in a tile.
typedef struct {
  mask_summary summary;
  const ow_real *of_query[PANEL];
  _Alignas(64) ow_real rows[PANEL][TILE];
} tile_bias;

// Returns how many keys of the tile at `first` must be scored. It may be none.
static int64_t read_tile_bias(tile_bias *bias, const problem *p, const panel *n, int64_t first) {
  const int64_t count = ow_max_i64(ow_min_i64(TILE, n->visible - first), 0);
  bias->summary = (mask_summary){};
  if (!p->mask || !count) return count;
  for (int c = 0; c < PANEL; c++) {
    const bool repeats = c && n->mask[c] == n->mask[c - 1];
    if (!repeats) read_bias(bias->rows[c], p->mask, n->mask[c], first, count, &bias->summary);
    bias->of_query[c] = repeats ? bias->of_query[c - 1] : bias->rows[c];
  }
  return bias->summary.count;
}

static void add_bias(ow_real *scores, int64_t pitch, const tile_bias *bias, int c, int64_t count) {
  for (int64_t j = 0; j < count; j += OW_LANES) {
    ow_vec square[OW_LANES];
    OW_UNROLLED(l, OW_LANES) square[l] = get(bias->of_query[c + l] + j);
    ow_transpose(square);
    ow_real *to = scores + j * pitch;
    OW_UNROLLED(l, OW_LANES) put(to + l * pitch, biased(get(to + l * pitch), square[l]));
  }
}

// Writes the scores of `count` keys from `first`, with -inf for removed ones, and raises the
// panel's peaks. What was summed under the old peaks must be multiplied by `rescale`.
static void score_tile(ow_real *scores, ow_real *rescale, const problem *p, panel *n,
                       const tile_bias *bias, const ow_real *keys, int64_t first, int64_t count) {
  const int64_t pitch = n->pitch;
  multiply(&(product){count, n->count, p->key_size, keys, p->key_pitch, 1, n->queries, pitch,
                      scores, pitch},
           PLAIN);
  for (int c = 0; c < n->count; c += OW_LANES, scores += OW_LANES) {
    if (bias->summary.is_nonzero) add_bias(scores, pitch, bias, c, count);
    for (int64_t j = ow_max_i64(n->least_visible - first, 0); j < count; j++) {
      const ow_mask beyond = get(n->extra_visible + c) <= (ow_real)(first + j - n->least_visible);
      put(scores + j * pitch, ow_select(beyond, ow_splat(-INFINITY), get(scores + j * pitch)));
    }
    ow_vec peak = get(n->peak + c);
    OW_UNROLL
    for (int64_t j = 0; j < count; j++) peak = ow_greater(get(scores + j * pitch), peak);
    put(rescale + c, exp_nonpositive(get(n->peak + c) - peak));
    put(n->peak + c, peak);
  }
}

#endif
