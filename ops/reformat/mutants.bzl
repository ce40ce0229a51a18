"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "kernel.c: ow_map_rows(band, x, out, sizeof(ow_t), move_row, 1);": "move_row has no modes",
    "kernel.cu: if (x.channels == 1) ow::map_runs<1, 3 * N>(passes, x, out, Keep());": "how many pixels a thread takes changes none of them",
}
