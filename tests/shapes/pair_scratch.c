// The kernel takes none. With this file, the golden test holds the driver to its own bound.
static ow_scratch_size scratch() { return (ow_scratch_size){0}; }
