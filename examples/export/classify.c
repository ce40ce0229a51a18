// classify WEIGHTS: reads preprocessed images from stdin, and writes their logits, all as floats.
#include "host.h"
#include "resnet.h"

int main(int argc, char **argv) {
  if (argc != 2) fail("usage: classify WEIGHTS <PIXELS >LOGITS");
  const resnet_pool pool = {omp_get_max_threads(), on_openmp};
  size_t file_bytes = RESNET_WEIGHTS_BYTES, bytes = RESNET_WORKSPACE_BYTES(pool.threads);
  void *file = read_file(argv[1], &file_bytes);
  void *model = allocate(RESNET_MODEL_BYTES), *workspace = allocate(bytes);
  if (resnet_load(model, RESNET_MODEL_BYTES, file, file_bytes, workspace, bytes, &pool)) {
    fail(resnet_error());
  }
  free(file);

  static float pixels[RESNET_INPUT_PIXEL_VALUES_ELEMENTS], logits[RESNET_OUTPUT_LOGITS_ELEMENTS];
  const resnet_inputs inputs = {.pixel_values = pixels};
  const resnet_outputs outputs = {.logits = logits};
  while (fread(pixels, sizeof pixels, 1, stdin)) {
    if (resnet_run(model, &inputs, &outputs, workspace, bytes, &pool)) fail(resnet_error());
    fwrite(logits, sizeof logits, 1, stdout);
  }
  free(model), free(workspace);
}
