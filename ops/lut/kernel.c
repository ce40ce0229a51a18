// Each plane goes through its table. With one table for all, interleaved rows are not split.
//
//   look_up.h   one plane's look-ups, with the table in registers where the ISA has room for it
#include "look_up.h"

typedef struct {
  prepared_table of[4];
  int count;
} tables;

static void look_up_piece(const piece *p, const void *context) {
  const tables *all = context;
  for (int c = 0; c < p->outputs; c++)
    look_up(p->to[c], p->from[c], p->count, &all->of[all->count > 1 ? c : 0]);
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_image table, ow_image out) {
  tables all;
  all.count = table.height;
  for (int c = 0; c < all.count; c++) prepare_table(&all.of[c], ow_image_row(table, c));
  if (all.count == 1) ignore_channels(&x, &out);
  map_planes(band, x, 1, out, sizeof(ow_t), look_up_piece, &all);
}
