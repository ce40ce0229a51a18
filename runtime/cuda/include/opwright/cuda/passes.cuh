// Passes over images. A kernel file describes the passes of one image; for a list of images, those
// of one type become one launch.
//
//   template <class T>
//   struct Invert {
//     ow::Images<const T> x;
//     ow::Images<T> out;
//     OW_DEVICE void operator()(ow::Block block) const {
//       OW_PASS_STRIDE(index, block, out.pixels()) ...
//     }
//   };
//   passes.run(Invert<T>{x, out}, out.pixels());
#ifndef OPWRIGHT_CUDA_PASSES_CUH_
#define OPWRIGHT_CUDA_PASSES_CUH_

#include <algorithm>
#include <cstring>
#include <utility>

#include "opwright/cuda/launch.cuh"
#include "opwright/cuda/threads.cuh"

// Runs its body for each i below `count`, spread over the threads of one image's pass.
#define OW_PASS_STRIDE(i, block, count_)                                                  \
  for (int64_t i = (block).index * int64_t(blockDim.x) + threadIdx.x, ow_end_ = (count_); \
       i < ow_end_; i += int64_t((block).count) * blockDim.x)

// Likewise, spread over its blocks.
#define OW_BLOCK_STRIDE(i, block, count_) \
  for (int64_t i = (block).index, ow_end_ = (count_); i < ow_end_; i += (block).count)

namespace ow {

// In place of blockIdx.x and gridDim.x. A pass may get fewer blocks than it asked for.
struct Block {
  unsigned index, count;
};

// A block has this many threads along x. A pass may say so in `static constexpr int THREADS`.
template <class Pass>
constexpr int threads_of = 256;
template <class Pass>
  requires requires { Pass::THREADS; }
constexpr int threads_of<Pass> = Pass::THREADS;

// How many of a pass's blocks must fit on a multiprocessor, if it says so in `static constexpr int
// BLOCKS`. Left to itself, ptxas may spill a few registers to fit one more.
template <class Pass>
constexpr int blocks_of = 0;
template <class Pass>
  requires requires { Pass::BLOCKS; }
constexpr int blocks_of<Pass> = Pass::BLOCKS;

// Whether a pass says `static constexpr bool IN_SHARED = true`. Its members are then read from
// shared memory, which spares registers in a list, and one kernel serves images and lists alike.
template <class Pass>
constexpr bool is_in_shared = requires { requires Pass::IN_SHARED; };

namespace detail {

template <class Pass>
__global__ void __launch_bounds__(threads_of<Pass>, blocks_of<Pass>)
    pass_of_image(const __grid_constant__ Pass pass) {
  pass({blockIdx.x, gridDim.x});
}

// Image k has the blocks from starts[k] to starts[k + 1]. Each of WAYS threads probes one.
template <int WAYS>
OW_DEVICE int image_of_block(const unsigned *starts, int count) {
  int step = 1, k = 0;
  while (step * WAYS < count) step *= WAYS;
  for (; step; step /= WAYS) {
    const int probe = k + threadIdx.x * step;
    k += (__syncthreads_count(probe < count && starts[probe] <= blockIdx.x) - 1) * step;
  }
  return k;
}

template <class Pass>
__global__ void __launch_bounds__(threads_of<Pass>, blocks_of<Pass>)
    pass_of_list(const unsigned *starts, const Pass *passes, int count) {
  const int k = image_of_block<threads_of<Pass>>(starts, count);
  const Pass pass = passes[k];
  pass({blockIdx.x - starts[k], starts[k + 1] - starts[k]});
}

// Runs `only` if there is no list.
template <class Pass>
__global__ void __launch_bounds__(threads_of<Pass>, blocks_of<Pass>)
    pass_in_shared(const __grid_constant__ Pass only, const unsigned *starts, const Pass *passes,
                   int count) {
  __shared__ Pass pass;
  const int k = count ? image_of_block<threads_of<Pass>>(starts, count) : 0;
  if (threadIdx.x == 0) {
    if (count) pass = passes[k];
    else pass = only;
  }
  __syncthreads();
  pass(count ? Block{blockIdx.x - starts[k], starts[k + 1] - starts[k]}
             : Block{blockIdx.x, gridDim.x});
}

// Bytes reach the device as a kernel's argument, which a graph keeps. It would not keep host
// memory.
template <int WORDS>
struct Parcel {
  uint64_t words[WORDS];
};

template <int WORDS>
__global__ void unpack(const __grid_constant__ Parcel<WORDS> parcel, uint64_t *to, int count) {
  OW_GRID_STRIDE(k, count) to[k] = parcel.words[k];
}

}  // namespace detail

class Passes : public Stream {
 public:
  using Stream::Stream;

  // Runs `pass` with a thread for each of `items`. It follows this image's earlier passes.
  template <class Pass>
  void run(const Pass &pass, int64_t items, size_t shared_bytes = 0) {
    run_blocks(pass, ow_ceil_div(items, threads_of<Pass>), shared_bytes);
  }

  template <class Pass>
  void run_blocks(const Pass &pass, int64_t blocks, size_t shared_bytes = 0) {
    static_assert(std::is_trivially_copyable_v<Pass> && alignof(Pass) <= ALIGNMENT);
    if (!blocks) return;
    if (is_list_) return add_to_group(launch_group<Pass>, &pass, sizeof pass, blocks, shared_bytes);
    const Grid grid = {dim3(unsigned(ow_min_i64(blocks, INT32_MAX))), dim3(threads_of<Pass>),
                       shared_bytes};
    if constexpr (!is_in_shared<Pass>) Stream::launch(detail::pass_of_image<Pass>, grid, pass);
    else Stream::launch(detail::pass_in_shared<Pass>, grid, pass, nullptr, nullptr, 0);
  }

  // A kernel of its own is launched once for each image of a list.
  template <class... Params, class... Args>
  void launch(void (*kernel)(Params...), Grid grid, Args... args) {
    flush();
    Stream::launch(kernel, grid, args...);
  }

  // So is one that <<<...>>> launches.
  operator cudaStream_t() {
    flush();
    return Stream::operator cudaStream_t();
  }

  // The images of a list share allocations.
  template <class T>
  T *scratch(int64_t count) {
    if (!is_list_) return Stream::scratch<T>(count);
    const int64_t bytes = ow_round_up(count * sizeof(T) + 1, 256);
    if (bytes > room_) {
      room_ = ow_max_i64(bytes, allocated_ = ow_min_i64(2 * allocated_ + bytes, 1 << 28));
      free_ = Stream::scratch<char>(room_);
    }
    room_ -= bytes;
    return reinterpret_cast<T *>(std::exchange(free_, free_ + bytes));
  }

  template <class Enqueue>
  void for_each_image(const ow_call *first, Enqueue enqueue) {
    is_list_ = first->next;
    for (const ow_call *call = first; call; call = call->next) {
      stage_ = 0;
      const ow_tensor *results = call->tensors + call->op->input_count;
      if (std::any_of(results, results + call->op->output_count,
                      [](auto &t) { return ow_numel(&t); }))
        enqueue(call);
    }
    flush();
  }

 private:
  static constexpr int ALIGNMENT = 16;

  // Passes of one type, which are at the same place in their images' orders.
  struct Group {
    void (*launch)(Stream &, const Group &, const char *table);
    int stage;
    std::vector<unsigned> starts = {0};
    std::vector<char> passes = {};
    size_t shared_bytes = 0, starts_at = 0, passes_at = 0;
  };

  template <class Pass>
  static void launch_group(Stream &stream, const Group &group, const char *table) {
    const Grid grid = {dim3(group.starts.back()), dim3(threads_of<Pass>), group.shared_bytes};
    const auto *starts = reinterpret_cast<const unsigned *>(table + group.starts_at);
    const auto *passes = reinterpret_cast<const Pass *>(table + group.passes_at);
    const int count = group.starts.size() - 1;
    if constexpr (!is_in_shared<Pass>)
      stream.launch(detail::pass_of_list<Pass>, grid, starts, passes, count);
    else stream.launch(detail::pass_in_shared<Pass>, grid, Pass{}, starts, passes, count);
  }

  // Out of line, since a copy for each type of pass would take longer to compile than its launch.
  __attribute__((noinline)) void add_to_group(decltype(Group::launch) launch, const void *pass,
                                              size_t size, int64_t blocks, size_t shared_bytes) {
    const int stage = stage_++;
    auto group = std::find_if(groups_.begin(), groups_.end(), [&](const Group &other) {
      return other.stage > stage || (other.stage == stage && other.launch == launch);
    });
    if (group == groups_.end() || group->stage > stage)
      group = groups_.insert(group, {launch, stage});
    group->starts.push_back(group->starts.back() + ow_min_i64(blocks, INT32_MAX / OW_MAX_IMAGES));
    group->shared_bytes = std::max(group->shared_bytes, shared_bytes);
    const char *bytes = static_cast<const char *>(pass);
    group->passes.insert(group->passes.end(), bytes, bytes + size);
  }

  template <int WORDS>
  void send(uint64_t *to, const std::vector<char> &bytes) {
    const int64_t words = bytes.size() / sizeof(uint64_t);
    for (int64_t done = 0; done < words; done += WORDS) {
      const int count = ow_min_i64(words - done, WORDS);
      detail::Parcel<WORDS> parcel = {};
      memcpy(parcel.words, &bytes[done * sizeof(uint64_t)], count * sizeof(uint64_t));
      Stream::launch(detail::unpack<WORDS>, grid_for(count, 32), parcel, to + done, count);
    }
  }

  void flush() {
    if (groups_.empty()) return;
    std::vector<char> table;
    const auto append = [&](const void *bytes, size_t size) {
      const size_t at = table.size();
      table.resize(ow_round_up(at + size, ALIGNMENT));
      memcpy(&table[at], bytes, size);
      return at;
    };
    for (Group &group : groups_) {
      group.starts_at = append(group.starts.data(), group.starts.size() * sizeof(unsigned));
      group.passes_at = append(group.passes.data(), group.passes.size());
    }
    uint64_t *on_device = scratch<uint64_t>(table.size() / sizeof(uint64_t));
    // A kernel's arguments may have 32,764 bytes, and a launch copies them all.
    if (table.size() <= 4000) send<500>(on_device, table);
    else send<4090>(on_device, table);
    for (const Group &group : groups_)
      group.launch(*this, group, reinterpret_cast<char *>(on_device));
    groups_.clear();
  }

  bool is_list_ = false;
  int stage_ = 0;
  std::vector<Group> groups_;  // in the order of their stages
  char *free_ = nullptr;
  int64_t room_ = 0, allocated_ = 0;
};

}  // namespace ow

#endif
