// OpenCV's tiles, and its arithmetic on them in float32.
#ifndef OPS_CLAHE_TILING_H_
#define OPS_CLAHE_TILING_H_

#include "opwright/image/border.h"

typedef struct {
  int count, size;  // the tiles along one side, and the pixels of each
  float per_pixel;  // 1 / size
} side;

typedef struct {
  side down, across;
  int area;
  int limit;    // of a count
  float scale;  // from a running count to a level
} tiling;

// If the grid does not divide both sides, both are extended by reflection, even one that it does.
OW_ANYWHERE tiling tiling_of(int height, int width, int rows, int columns, double clip_limit) {
  const int extra = height % rows || width % columns;
  const int tall = height / rows + extra, wide = width / columns + extra, area = tall * wide;
  const double limit = clip_limit > 0 && clip_limit < 256 ? clip_limit * area / 256 : area;
  const tiling made = {{rows, tall, 1.0f / tall},
                       {columns, wide, 1.0f / wide},
                       area,
                       limit < 1 ? 1 : (int)limit,
                       255.0f / area};
  return made;
}

OW_ANYWHERE int reflected(int at, int length) {
  return ow_border_index(at, length, OW_BORDER_REFLECT101);
}

// A cell reaches from the centre of one tile to that of the next. Cell k lies between tiles k - 1
// and k, so the first and the last have only one.
typedef struct {
  int cell;
  float weight;  // of the later tile
} position;

OW_ANYWHERE position position_of(int pixel, side along) {
  const float place = pixel * along.per_pixel - 0.5f;
  const int before = place < 0 ? -1 : (int)place;
  const position found = {before + 1, place - before};
  return found;
}

OW_ANYWHERE int tile_before(int cell) { return cell ? cell - 1 : 0; }
OW_ANYWHERE int tile_after(int cell, side along) { return cell - (cell == along.count); }

// To the nearest level, with ties to even.
OW_ANYWHERE uint8_t rounded(float level) { return (uint8_t)(int)(level + 0x1p23f); }

#define MIXED(first, second, weight) ((first) * (1 - (weight)) + (second) * (weight))

#endif
