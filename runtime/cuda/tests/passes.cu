// ow::Passes on a list: each image's passes run in order on its own blocks, in one launch for each.
#include <stdio.h>

#include "opwright/cuda/passes.cuh"

namespace {

struct Tally {
  int digits;   // of the passes, in the order that they ran
  int numbers;  // the sum of its blocks' numbers, counted from 1
  int grid;     // the blocks of the last launch, which all the images share
};

template <int DIGIT>
struct Append {
  static constexpr int THREADS = 32;
  Tally *tally;

  OW_DEVICE void operator()(ow::Block block) const {
    if (threadIdx.x) return;
    atomicAdd(&tally->numbers, block.index + 1);
    if (block.index + 1 < block.count) return;
    tally->digits = 10 * tally->digits + DIGIT;
    tally->grid = gridDim.x;
  }
};

int blocks_of(int image) { return 1 + image % 3; }

int count_wrong(int count) {
  std::vector<ow_call> calls(count);
  ow_op op = {};
  op.input_count = op.output_count = 1;
  int all_blocks = 0;
  for (int k = 0; k < count; k++) {
    calls[k].op = &op;
    calls[k].position = k;
    calls[k].next = k + 1 < count ? &calls[k + 1] : nullptr;
    all_blocks += blocks_of(k);
  }
  ow::Passes passes(nullptr);
  Tally *device = passes.zeros<Tally>(count);
  passes.for_each_image(calls.data(), [&](const ow_call *call) {
    const int k = call->position;
    if (k % 2) passes.run_blocks(Append<1>{device + k}, 1);
    else passes.run_blocks(Append<2>{device + k}, 1);
    passes.run_blocks(Append<3>{device + k}, blocks_of(k));
  });
  std::vector<Tally> got(count);
  ow::check(cudaMemcpyAsync(got.data(), device, count * sizeof(Tally), cudaMemcpyDefault, nullptr));
  ow::check(cudaStreamSynchronize(nullptr));
  int wrong = 0;
  for (int k = 0; k < count; k++) {
    wrong += got[k].digits != (k % 2 ? 13 : 23) || got[k].grid != all_blocks ||
             got[k].numbers != 1 + blocks_of(k) * (blocks_of(k) + 1) / 2;
  }
  if (wrong) printf("%d of %d images are wrong\n", wrong, count);
  return wrong;
}

}  // namespace

// Around the counts at which the search for a block's image takes another step, and at which the
// list's description takes a larger launch, and then several.
int main() {
  int wrong = 0;
  for (int count : {1, 2, 31, 32, 33, 200, 1024, 1025, 1500}) wrong += count_wrong(count);
  return wrong != 0;
}
