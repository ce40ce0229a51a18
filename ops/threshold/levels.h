// The levels that OpenCV chooses from a histogram of 256 counts, and what a mode does at a level.
#ifndef OPS_THRESHOLD_LEVELS_H_
#define OPS_THRESHOLD_LEVELS_H_

#include "opwright/image/anywhere.h"

// The first level with the largest variance between the two classes. Levels that tie in exact
// arithmetic are told apart by rounding, so each step here rounds as OpenCV's does.
OW_ANYWHERE int otsu_level(const uint32_t *counts) {
  const double negligible = 0x1p-23;  // a class's share of the pixels
  int64_t pixels = 0, sum = 0;
  for (int v = 0; v < 256; v++) pixels += counts[v], sum += (int64_t)v * counts[v];
  const double per_pixel = 1.0 / pixels, mean = sum * per_pixel;
  double dark_share = 0, dark_mean = 0, largest = 0;
  int level = 0;
  for (int v = 0; v < 256; v++) {
    const double share = counts[v] * per_pixel;
    dark_mean *= dark_share;
    dark_share += share;
    const double light_share = 1 - dark_share;
    if (dark_share < negligible || light_share < negligible) continue;
    dark_mean = (dark_mean + v * share) / dark_share;
    const double gap = dark_mean - (mean - dark_share * dark_mean) / light_share;
    const double variance = dark_share * light_share * gap * gap;
    if (variance > largest) largest = variance, level = v;
  }
  return level;
}

// A line runs from the foot of the histogram's longer side to its peak. The level is one step
// outwards from the count that lies furthest below that line, so it can be -1 or 256.
OW_ANYWHERE int triangle_level(const uint32_t *counts) {
  int left = 0, right = 255, peak = 0;
  for (int v = 0; v < 256; v++) peak = counts[v] > counts[peak] ? v : peak;
  while (!counts[left]) left++;
  while (!counts[right]) right--;
  left -= left > 0, right += right < 255;
  const bool mirrored = peak - left < right - peak;
  const int foot = mirrored ? 255 - right : left, top = mirrored ? 255 - peak : peak;
  int64_t furthest = 0;
  int found = foot;
  for (int v = foot + 1; v <= top; v++) {
    const int64_t depth =
        (int64_t)v * counts[peak] - (int64_t)(top - foot) * counts[mirrored ? 255 - v : v];
    if (depth > furthest) furthest = depth, found = v;
  }
  return mirrored ? 256 - found : found - 1;
}

OW_ANYWHERE int chosen_level(const uint32_t *counts, int method) {
  return method == METHOD_OTSU ? otsu_level(counts) : triangle_level(counts);
}

// A pixel becomes (pixel & keep) | fill.
typedef struct {
  uint8_t keep, fill;
} outcome;

typedef struct {
  uint8_t level;
  outcome above, rest;
} rule;

OW_ANYWHERE rule rule_of(int mode, int level, uint8_t value) {
  const uint8_t nearest = level < 0 ? 0 : level > 255 ? 255 : level;
  const outcome zero = {0, 0}, filled = {0, value}, kept = {255, 0}, cut = {0, nearest};
  rule made = {nearest, zero, zero};
  if (mode == MODE_BINARY) made.above = filled;
  else if (mode == MODE_BINARY_INV) made.rest = filled;
  else if (mode == MODE_TRUNC) made.above = cut, made.rest = kept;
  else if (mode == MODE_TOZERO) made.above = kept;
  else made.rest = kept;
  if (level < 0) made.rest = made.above;
  return made;
}

#endif
