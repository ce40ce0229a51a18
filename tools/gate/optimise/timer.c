// Times one case on one revision.
//
//   timer FOLDER NAME DESCRIPTOR [FOLDER_OF_LIBGPU]
//
// It makes one call, and prints the GPU's peak of working memory and what it runs on. Then for each
// line `CALLS BATCHES` it prints the seconds of one call in the fastest batch.
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

#include "call.h"

static ow_launcher launcher;
static double (*time_on_gpu)(void (*enqueue)(void *stream));

static void enqueue(void *stream) { call(launcher, stream); }

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

static double time_batch(int calls) {
  double on_gpu = 0, start = now();
  for (int k = 0; k < calls; k++) {
    if (launcher) on_gpu += time_on_gpu(enqueue);
    else call(NULL, NULL);
  }
  return launcher ? on_gpu : now() - start;
}

static void start_on_cpu(const char *folder, region mapped) {
  __typeof__(ow_isa) *isa = find(folder, "libopwright.so", "ow_isa", "");
  __typeof__(ow_num_threads) *threads = find(folder, "libopwright.so", "ow_num_threads", "");
  read_case(mapped, mapped.start, (DLDevice){kDLCPU, 0});
  call(NULL, NULL);
  printf("0 %s, %d thread%s\n", isa(), threads(), threads() == 1 ? "" : "s");
}

static void start_on_gpu(const char *folder, region mapped) {
  void *(*upload)(const void *, size_t) = find(folder, "libgpu.so", "gpu_upload", "");
  void (*download)(void *, const void *, size_t) = find(folder, "libgpu.so", "gpu_download", "");
  long long (*peak)(void) = find(folder, "libgpu.so", "gpu_peak", "");
  const char *(*name)(void) = find(folder, "libgpu.so", "gpu_name", "");
  time_on_gpu = find(folder, "libgpu.so", "gpu_time", "");
  void *copy = upload(mapped.start, mapped.bytes);
  read_case(mapped, copy, (DLDevice){kDLCUDA, 0});
  time_batch(1);
  download(mapped.start, copy, mapped.bytes);
  printf("%lld %s\n", peak(), name());
}

int main(int argc, char **argv) {
  if (argc != 4 && argc != 5) errx(2, "usage: timer FOLDER NAME DESCRIPTOR [FOLDER_OF_LIBGPU]");
  setlinebuf(stdout);
  load_operator(argv[1], argv[2]);
  if (argc == 5) {
    launcher = find(argv[1], "cuda.so", "ow_launch_", argv[2]);
    start_on_gpu(argv[4], map_case(argv[3]));
  } else {
    start_on_cpu(argv[1], map_case(argv[3]));
  }
  for (int calls, batches; scanf("%d %d", &calls, &batches) == 2;) {
    double fastest = INFINITY;
    while (batches--) fastest = fmin(fastest, time_batch(calls));
    printf("%.6g\n", fastest / calls);
  }
}
