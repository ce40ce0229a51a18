// generate WEIGHTS COUNT TOKEN...: prints the COUNT tokens that follow, each the likeliest.
#include "gpt2.h"
#include "host.h"

static int likeliest(const float *logits) {
  int best = 0;
  for (size_t k = 1; k < GPT2_OUTPUT_LOGITS_ELEMENTS; k++) {
    if (logits[k] > logits[best]) best = k;
  }
  return best;
}

int main(int argc, char **argv) {
  if (argc < 4) fail("usage: generate WEIGHTS COUNT TOKEN...");
  const long given = argc - 3, count = strtol(argv[2], NULL, 10);
  if (count < 0 || count > GPT2_MAX_LENGTH - given) fail("the text would be too long");
  static int64_t tokens[GPT2_MAX_LENGTH];
  for (int k = 0; k < given; k++) tokens[k] = strtoll(argv[3 + k], NULL, 10);

  const gpt2_pool pool = {omp_get_max_threads(), on_openmp};
  size_t file_bytes = GPT2_WEIGHTS_BYTES, bytes = GPT2_WORKSPACE_BYTES(pool.threads);
  void *file = read_file(argv[1], &file_bytes);
  void *model = allocate(GPT2_MODEL_BYTES), *workspace = allocate(bytes);
  if (gpt2_load(model, GPT2_MODEL_BYTES, file, file_bytes, workspace, bytes, &pool)) {
    fail(gpt2_error());
  }
  free(file);

  static float logits[GPT2_OUTPUT_LOGITS_ELEMENTS];
  const gpt2_inputs inputs = {.tokens = tokens};
  const gpt2_outputs outputs = {.logits = logits};
  for (gpt2_sizes sizes = {.length = given}; sizes.length < given + count; sizes.length++) {
    if (gpt2_run(model, &sizes, &inputs, &outputs, workspace, bytes, &pool)) fail(gpt2_error());
    printf("%d\n", (int)(tokens[sizes.length] = likeliest(logits)));
  }
  free(model), free(workspace);
}
