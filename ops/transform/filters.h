// The arithmetic of the route CENTRES, in Pillow's order. The including file defines the type
// `real`, which is a double or a vector of them.
#ifndef OPS_TRANSFORM_FILTERS_H_
#define OPS_TRANSFORM_FILTERS_H_

#include "mapping.h"

// `row` and `column` are those of a pixel's centre, and so end in a half.
OW_KERNEL real value_at(coordinate axis, double row, real column) {
  return axis.per_column * column + axis.per_row * row + axis.origin;
}

typedef struct {
  real x, y;
} point;

OW_KERNEL point point_of(const mapping *map, double row, real column) {
  const point at = {value_at(map->x, row, column), value_at(map->y, row, column)};
  if (!map->is_perspective) return at;
  const real divisor = value_at(map->divisor, row, column);
  const point divided = {at.x / divisor, at.y / divisor};
  return divided;
}

OW_KERNEL real line(real start, real rise, real t) { return start + rise * t; }

// Keys's cubic with a = -1, as a polynomial in the fraction `t` of the way from `b` to `c`.
OW_KERNEL real cubic(real a, real b, real c, real d, real t) {
  return line(b, line(c - a, line(2 * (a - b) + c - d, b - a - c + d, t), t), t);
}

// The same for whole numbers, whose sums are exact in any order. Each has `bias` added to it.
OW_KERNEL real cubic_of_levels(real a, real b, real c, real d, double bias, real t) {
  const real fall = a - b, third = d - c - fall;
  return line(b - bias, line(c - a, line(fall - third, third, t), t), t);
}

#endif
